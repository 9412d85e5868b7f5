"""Answers by the log-likelihood of each whole choice after a prompt, or by greedy decoding."""

import functools
import inspect
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import torch
import transformers
from huggingface_hub import hf_hub_download
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from tomnn.errors import InputError
from tomnn.hugging_face.spelling import Speller, Spelt, Tokens
from tomnn.hugging_face.trees import largest_tree, trees_of

Row = tuple[Tokens, Tokens]  # of the encoder, and of the decoder
TOKENS_IN_A_PASS = {"cpu": 1024, "cuda": 8192}


def revision_of(name: str) -> str | None:
    """The hub's cache keeps each commit's files in a folder of that name."""
    if Path(name).is_dir():
        return None
    config = hf_hub_download(name, "config.json", local_files_only=True)
    return Path(config).parent.name


def without_continuations(logs: list[float], endings: list[Tokens]) -> list[float]:
    """To write "12", a model writes "1" first. So "1" keeps only what does not go on to "12"."""
    by_ending = dict(zip(endings, logs, strict=True))
    taken: dict[Tokens, float] = defaultdict(float)
    for ending, log in by_ending.items():
        stems = (ending[:size] for size in range(len(ending) - 1, 0, -1))
        stem = next((stem for stem in stems if stem in by_ending), None)
        if stem is not None and math.isfinite(log):
            taken[stem] += math.exp(log - by_ending[stem])
    return [
        log + math.log1p(-taken[ending]) if taken[ending] < 1 else -math.inf
        for ending, log in zip(endings, logs, strict=True)
    ]


def load(
    name: str, dtype: object, remote_code: bool, **changes: object
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """`changes` are to its config."""
    transformers.utils.logging.disable_progress_bar()
    trust = {"trust_remote_code": remote_code}
    try:
        has_encoder = transformers.AutoConfig.from_pretrained(name, **trust).is_encoder_decoder
        kind = "AutoModelForSeq2SeqLM" if has_encoder else "AutoModelForCausalLM"
        model, loading = getattr(transformers, kind).from_pretrained(
            name, dtype=dtype, output_loading_info=True, **trust, **changes
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **trust)
    except (OSError, ValueError) as error:
        raise InputError(
            f"this does not load as a causal or encoder-decoder language model: {error!s:.600}"
        ) from None
    if loading["missing_keys"]:
        absent = ", ".join(sorted(loading["missing_keys"]))
        raise InputError(f"its files lack weights, which would be random: {absent:.300}")
    return model, tokenizer


class Scorer:
    def __init__(
        self, name: str, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, chat: bool
    ) -> None:
        self.name, self.model, self.tokenizer = name, model, tokenizer
        has_encoder = model.config.is_encoder_decoder
        config = self.model.config
        # tomnn's own sequence models were taught, and are scored, with a mark after each answer.
        ends = hasattr(config, "tomnn_run") and bool(getattr(config, "eos_token_id", None))
        start = self.model.generation_config.decoder_start_token_id if has_encoder else None
        if has_encoder and start is None:
            raise InputError("its config has no decoder_start_token_id; give it one")
        self.speller = Speller(self.tokenizer, chat, start, (config.eos_token_id,) if ends else ())

    @property
    def device(self) -> str:
        return str(self.model.device.type)

    def skip_thinking(self) -> None:
        """A model that opens a thinking block by itself is given an empty one."""
        prompt = self.speller.encode(self.speller.as_chat("Where is it?"))
        logits = self.model(input_ids=torch.tensor([prompt], device=self.device)).logits
        if self.tokenizer.decode([int(logits[0, -1].argmax())]).strip() == "<think>":
            self.speller.reply_start = "<think>\n\n</think>\n\n"

    def require_causality(self) -> None:
        """Some encoders load as causal models, and would read the choice that they are to score."""
        rows = torch.tensor([[3, 2], [3, 1]], device=self.device)
        one, other = self.model(input_ids=rows, use_cache=False).logits[:, 0].float()
        if (one - other).abs().max() > 1e-3 + 1e-2 * one.std():
            raise InputError("it looks ahead in its text; name a causal language model")

    def about(self) -> dict[str, object]:
        return {
            "parameters": self.model.num_parameters(),
            "revision": revision_of(self.name),
            "device": self.device,
            "precision": str(self.model.dtype).removeprefix("torch."),
            "transformers": transformers.__version__,
        }

    @property
    def positions(self) -> int:
        return getattr(self.model.config, "max_position_embeddings", None) or 1 << 30

    def require_room(self, longest: int) -> None:
        limit = self.positions
        if longest > limit:
            raise InputError(
                f"a prompt has {longest} tokens, and {self.name} takes {limit}; use fewer "
                "--shots, a shorter --template or shorter stories"
            )

    def passes(self, rows: list[Row]) -> Iterator[list[Row]]:
        """Rows of like length together."""
        rows = sorted(rows, key=lambda row: len(row[0]) + len(row[1]), reverse=True)
        self.require_room(max((len(part) for row in rows for part in row), default=0))
        while rows:
            count = max(1, TOKENS_IN_A_PASS[self.device] // sum(map(len, rows[0])))
            yield rows[:count]
            rows = rows[count:]

    def padded(self, rows: list[Tokens], value: int = 0) -> torch.Tensor:
        length = max(map(len, rows))
        filled = [row + (value,) * (length - len(row)) for row in rows]
        return torch.tensor(filled, device=self.device)

    def logits(self, rows: list[Row], first: int) -> torch.Tensor:
        """At least those from position `first` on. A decoder needs no mask for padding."""
        sources, tokens = [row[0] for row in rows], self.padded([row[1] for row in rows])
        if self.speller.has_encoder:
            inputs = {
                "input_ids": self.padded(sources),
                "attention_mask": self.padded([(1,) * len(source) for source in sources]),
                "decoder_input_ids": tokens,
            }
        else:
            inputs = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
        if "logits_to_keep" in inspect.signature(self.model.forward).parameters:
            inputs["logits_to_keep"] = tokens.shape[1] - first
        return self.model(**inputs, use_cache=False).logits

    @functools.cached_property
    def largest_tree(self) -> int:
        return largest_tree(self.model)

    def last_logits(self, counts: dict[Row, int]) -> Iterator[tuple[Row, torch.Tensor]]:
        """Each row, with the logits after at least so many of its last tokens."""
        in_trees = {row[1]: row for row in counts if len(row[1]) <= self.largest_tree}
        for tree in trees_of(list(in_trees), self.largest_tree, self.device):
            ends = {row: path[-counts[in_trees[row]] :] for row, path in tree.paths.items()}
            wanted = sorted({place for end in ends.values() for place in end})
            logits = tree.logits(self.model, wanted)
            for tokens, end in ends.items():
                yield in_trees[tokens], logits[[bisect_left(wanted, place) for place in end]]
        for rows in self.passes([row for row in counts if row[1] not in in_trees]):
            logits = self.logits(rows, min(len(row[1]) - counts[row] for row in rows))
            skipped = max(len(row[1]) for row in rows) - logits.shape[1]
            for row, scores in zip(rows, logits, strict=True):
                yield row, scores[: len(row[1]) - skipped]

    def read(
        self, wanted: dict[Row, set[Tokens]]
    ) -> dict[tuple[Row, Tokens], tuple[float, Tokens]]:
        """For each row and each of its endings: the log-likelihood, and the best tokens."""
        found = {}
        counts = {row: max(map(len, endings)) for row, endings in wanted.items()}
        for row, scores in self.last_logits(counts):
            every = scores[-counts[row] :].double().log_softmax(-1)
            bests = tuple(every.argmax(-1).tolist())
            for ending in wanted[row]:
                total = every[range(-len(ending), 0), list(ending)].sum().item()
                found[row, ending] = total, bests[-len(ending) :]
        return found

    def write(self, text: str, max_tokens: int) -> dict[str, object]:
        """A model that merely goes on from its prompt has answered at the first empty line."""
        source, prompt = self.speller.spell_prompt(text)
        self.require_room(max(len(source), len(prompt) + 1))
        tokens = self.padded([source or prompt])
        inputs = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
        if source:
            inputs["decoder_input_ids"] = self.padded([prompt])
        ends = self.model.generation_config.eos_token_id
        # The model's own settings may sample or penalise, and these are merged with them.
        self.model.generation_config = transformers.GenerationConfig(
            max_new_tokens=min(max_tokens, self.positions - len(prompt)),
            eos_token_id=ends,
            pad_token_id=0,
            decoder_start_token_id=prompt[0] if source else None,
        )
        written = self.model.generate(**inputs)[0, len(prompt) :].tolist()
        if written[-1] in (ends if isinstance(ends, list) else [ends]):
            written.pop()
        reply = self.tokenizer.decode(written).strip()
        if self.speller.end:
            return {"answer": reply}
        return {"reply": reply if self.speller.chat else reply.partition("\n\n")[0]}

    def unknown_choices(self, choices: list[str], spelt: Spelt) -> list[str]:
        unknown = self.tokenizer.unk_token_id
        return [
            choice
            for choice, ending in zip(choices, spelt.endings, strict=True)
            if len(ending) <= len(self.speller.end)
            or unknown in ending[: len(ending) - len(self.speller.end)]
        ]

    def answer(self, questions: list[tuple[str, list[str]]]) -> Iterator[dict[str, object]]:
        posed = [(choices, self.speller.spell(text, choices)) for text, choices in questions]
        unknowns = [self.unknown_choices(choices, spelt) for choices, spelt in posed]
        # Choices that differ only in their last token share a row.
        wanted: dict[Row, set[Tokens]] = defaultdict(set)
        for (_, spelt), unknown in zip(posed, unknowns, strict=True):
            for ending in [] if unknown else spelt.endings:
                wanted[spelt.source, spelt.prompt + ending[:-1]].add(ending)
        found = self.read(wanted)
        for (choices, spelt), unknown in zip(posed, unknowns, strict=True):
            if unknown:
                yield {"log_probabilities": [None] * len(choices), "unknown_choices": unknown}
                continue
            source, prompt, endings = spelt
            readings = [found[(source, prompt + end[:-1]), end] for end in endings]
            logs, bests = zip(*readings, strict=True)
            if any(map(math.isnan, logs)):
                raise InputError(
                    f"{self.name} gives NaN in {self.model.dtype}; try train.device=cpu"
                )
            greedy = [at for at, ending in enumerate(endings) if bests[at] == ending]
            free = self.tokenizer.decode(list(bests[0][:1])).strip()
            if greedy:
                free = choices[max(greedy, key=lambda at: len(endings[at]))]
            elif free in choices:  # spelt with other tokens than those that were scored
                free = ""
            own = without_continuations(list(logs), endings)
            yield {
                "log_probabilities": [log if math.isfinite(log) else None for log in own],
                "best_token": free,
            }
