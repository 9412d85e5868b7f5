"""The model of `tomnn score --hf`: the log-likelihood of each whole choice after a prompt."""

import argparse
import inspect
import json
import math
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import TextIO

try:
    import torch
    import transformers
except ModuleNotFoundError as missing:
    sys.exit(
        f"--hf needs torch and transformers, and {sys.executable} has no {missing.name}. "
        "Install it, or name another Python with TOMNN_PYTHON."
    )

Tokens = tuple[int, ...]
TOKENS_IN_A_PASS = {"cpu": 1024, "cuda": 8192}


class Scorer:
    def __init__(self, name: str, chat: bool, device: str) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            sys.exit('train.device is "cuda", and PyTorch finds no GPU; use "auto" or "cpu"')
        self.device = "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"
        transformers.utils.logging.disable_progress_bar()
        try:
            self.model, loading = transformers.AutoModelForCausalLM.from_pretrained(
                name,
                dtype=torch.float32 if self.device == "cpu" else "auto",
                output_loading_info=True,
            )
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        except (OSError, ValueError) as error:
            sys.exit(f"--hf {name}: this does not load as a causal language model: {error!s:.600}")
        if loading["missing_keys"]:
            absent = ", ".join(sorted(loading["missing_keys"]))
            sys.exit(f"--hf {name}: its files lack weights, which would be random: {absent:.300}")
        if chat and not self.tokenizer.chat_template:
            sys.exit(f"--chat: {name} has no chat template; leave the flag out")
        self.model.to(self.device).eval()
        self.name, self.chat = name, chat
        self.require_causality()
        # A tokeniser's start mark belongs to the prompt, and its end mark does not.
        start = self.tokenizer.bos_token_id
        self.start: Tokens = (start,) if self.tokenizer.encode("a")[:1] == [start] else ()
        self.warned = False

    def require_causality(self) -> None:
        """Some encoders load as causal models, and would read the choice that they are to score."""
        rows = torch.tensor([[3, 2], [3, 1]], device=self.device)
        one, other = self.model(input_ids=rows, use_cache=False).logits[:, 0].float()
        if (one - other).abs().max() > 1e-3 + 1e-2 * one.std():
            sys.exit(f"--hf {self.name}: it looks ahead in its text; name a causal language model")

    def about(self) -> dict[str, object]:
        return {
            "parameters": self.model.num_parameters(),
            "revision": getattr(self.model.config, "_commit_hash", None),
            "device": self.device,
            "precision": str(self.model.dtype).removeprefix("torch."),
            "transformers": transformers.__version__,
        }

    def encode(self, text: str) -> Tokens:
        return tuple(self.tokenizer.encode(text, add_special_tokens=False))

    def split(self, text: str, choices: list[str]) -> tuple[Tokens, list[Tokens]]:
        """The prompt's tokens and each choice's. The space between them goes with the choice."""
        if self.chat:
            text = self.tokenizer.apply_chat_template(
                [{"role": "user", "content": text}], tokenize=False, add_generation_prompt=True
            )
        stem = text.rstrip()
        gap = text[len(stem) :] or ("" if self.chat else " ")
        prompt = self.encode(stem)
        endings = []
        for choice in choices:
            whole = self.encode(stem + gap + choice)
            joined = whole[: len(prompt)] != prompt or len(whole) == len(prompt)
            endings.append(self.encode(gap + choice) if joined else whole[len(prompt) :])
        return (() if self.chat else self.start) + prompt, endings

    def passes(self, rows: list[Tokens]) -> Iterator[list[Tokens]]:
        """Rows of like length together."""
        rows = sorted(rows, key=len, reverse=True)
        limit = getattr(self.model.config, "max_position_embeddings", None) or math.inf
        if rows and len(rows[0]) > limit:
            sys.exit(
                f"a prompt has {len(rows[0])} tokens, and {self.name} takes {limit}; use fewer "
                "--shots, a shorter --template or shorter stories"
            )
        while rows:
            count = max(1, TOKENS_IN_A_PASS[self.device] // len(rows[0]))
            yield rows[:count]
            rows = rows[count:]

    def read(
        self, wanted: dict[Tokens, set[Tokens]]
    ) -> dict[tuple[Tokens, Tokens], tuple[float, Tokens]]:
        """For each row and each of its endings: the log-likelihood, and the best tokens."""
        found = {}
        can_select = "logits_to_keep" in inspect.signature(self.model.forward).parameters
        for rows in self.passes(list(wanted)):
            # Padding is on the right, where a causal model needs no mask for it.
            tokens = torch.tensor([row + (0,) * (len(rows[0]) - len(row)) for row in rows])
            first = min(len(row) - len(ending) for row in rows for ending in wanted[row])
            keep = {"logits_to_keep": len(rows[0]) - first} if can_select else {}
            logits = self.model(
                input_ids=tokens.to(self.device),
                attention_mask=torch.ones_like(tokens, device=self.device),
                use_cache=False,
                **keep,
            ).logits
            skipped = len(rows[0]) - logits.shape[1]
            for row, scores in zip(rows, logits, strict=True):
                for ending in wanted[row]:
                    end = len(row) - skipped
                    logs = scores[end - len(ending) : end].float().log_softmax(-1)
                    total = logs[range(len(ending)), list(ending)].sum().item()
                    found[row, ending] = total, tuple(logs.argmax(-1).tolist())
        return found

    def can_name(self, choices: list[str], endings: list[Tokens]) -> bool:
        """A choice that drops out of the contest would make the question easier."""
        unknown = self.tokenizer.unk_token_id
        for choice, ending in zip(choices, endings, strict=True):
            if ending and unknown not in ending:
                continue
            if not self.warned:
                print(
                    f"warning: the tokeniser cannot spell the choice {choice!r}; questions with "
                    "such a choice count as wrong",
                    file=sys.stderr,
                )
            self.warned = True
            return False
        return True

    def answer(self, questions: list[tuple[str, list[str]]]) -> Iterator[dict[str, object]]:
        posed = [self.split(text, choices) for text, choices in questions]
        fair = [
            self.can_name(choices, endings)
            for (_, choices), (_, endings) in zip(questions, posed, strict=True)
        ]
        # Choices that differ only in their last token share a row.
        wanted: dict[Tokens, set[Tokens]] = defaultdict(set)
        for (prompt, endings), scored in zip(posed, fair, strict=True):
            for ending in endings if scored else []:
                wanted[prompt + ending[:-1]].add(ending)
        found = self.read(wanted)
        for (_, choices), (prompt, endings), scored in zip(questions, posed, fair, strict=True):
            if not scored:
                yield {"log_probabilities": [None] * len(choices)}
                continue
            logs, bests = zip(*(found[prompt + end[:-1], end] for end in endings), strict=True)
            if any(map(math.isnan, logs)):
                sys.exit(f"{self.name} gives NaN in {self.model.dtype}; try train.device=cpu")
            greedy = [at for at, ending in enumerate(endings) if bests[at] == ending]
            free = self.tokenizer.decode(list(bests[0][:1])).strip()
            if greedy:
                free = choices[max(greedy, key=lambda at: len(endings[at]))]
            elif free in choices:  # spelt with other tokens than those that were scored
                free = ""
            yield {
                "log_probabilities": [log if math.isfinite(log) else None for log in logs],
                "best_token": free,
            }


def serve(scorer: Scorer, replies: TextIO) -> None:
    about = scorer.about()
    print(f"scoring {scorer.name} on {scorer.device} in {about['precision']}", file=sys.stderr)
    print(json.dumps({"about": about}), file=replies, flush=True)
    batch = []
    for line in sys.stdin.buffer:
        if line.strip():
            batch.append(json.loads(line))
            continue
        if not all(question["choices"] for question in batch):
            sys.exit("--hf scores choices, and a question has none; use --command for this task")
        answers = scorer.answer([(question["text"], question["choices"]) for question in batch])
        for question, answer in zip(batch, answers, strict=True):
            print(json.dumps({"id": question["id"]} | answer), file=replies)
        replies.flush()
        batch = []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--chat", action="store_true")
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    with os.fdopen(os.dup(1), "w") as replies:
        os.dup2(2, 1)  # whatever a library prints is no reply
        serve(Scorer(arguments.model, arguments.chat, arguments.device), replies)


if __name__ == "__main__":
    main()
