"""The plugin `transformers`."""

import hashlib
import json
import os
from pathlib import Path
from typing import Annotated, Any

import torch
import transformers
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HFValidationError
from torch import Tensor, nn

from tomnn.errors import InputError
from tomnn.host.errors import Rejected
from tomnn.host.modules import HostedModel
from tomnn.hugging_face.configs import checked, fresh_config, fresh_model
from tomnn.hugging_face.scorer import Scorer, load

SIZES = {"width": 64, "layers": 2, "heads": 4, "feed_forward": 128}
Posed = tuple[str, list[str], str]  # a question's text, its choices and its answer


def revision_to_load(name: str) -> str:
    """What tells these weights from any others: a commit, or a checksum of the folder."""
    if not Path(name).is_dir():
        try:
            return Path(hf_hub_download(name, "config.json")).parent.name[:16]
        except (OSError, HFValidationError) as error:
            raise InputError(
                f"{name} is no folder, and no model of that name can be fetched: {error!s:.300}"
            ) from None
    digest = hashlib.sha256()
    for file in sorted(filter(Path.is_file, Path(name).iterdir())):
        with file.open("rb") as content:
            digest.update(file.name.encode() + hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()[:16]


class Transformers:
    """Any causal model of Hugging Face, fresh or pretrained"""

    def __init__(
        self,
        vocabulary_size: int,
        positions: int,
        architecture: Annotated[str, 'For fresh weights: a model type, such as "qwen3".'] = "",
        pretrained: Annotated[str, "A name or a folder, for its weights and its tokeniser."] = "",
        width: Annotated[int, "Size of the residual stream."] = SIZES["width"],
        layers: Annotated[int, "Number of layers."] = SIZES["layers"],
        heads: Annotated[int, "Heads of attention."] = SIZES["heads"],
        feed_forward: Annotated[int, "Hidden size of the feed-forward layers."] = SIZES[
            "feed_forward"
        ],
        config: Annotated[dict[str, object] | None, "Any other keys of its config."] = None,
        trust_remote_code: Annotated[bool, "Run code that comes with a pretrained model."] = False,
        fresh_weights: Annotated[
            bool, "Keep a pretrained model's architecture and tokeniser, and draw its weights anew."
        ] = False,
    ) -> None:
        if bool(architecture) == bool(pretrained):
            raise Rejected(
                "architecture", 'needs a name such as "qwen3", or else model.pretrained; set one'
            )
        sizes = {"width": width, "layers": layers, "heads": heads, "feed_forward": feed_forward}
        for name, size in sizes.items():
            if size < 1:
                raise Rejected(name, "is out of range; it is at least 1")
        # Some architectures would fetch kernels from the hub, which are remote code too.
        os.environ["USE_HUB_KERNELS"] = "YES" if trust_remote_code else "NO"
        self.scorer: Scorer | None = None
        if pretrained:
            self.scorer = self.loaded(pretrained, config or {}, trust_remote_code, fresh_weights)
            self.model, idle = self.scorer.model, list(sizes)
        else:
            all_sizes = sizes | {"vocabulary_size": vocabulary_size, "positions": positions}
            made, idle = fresh_config(architecture, all_sizes, config or {})
            if "heads" not in idle and width % heads and "head_dim" not in (config or {}):
                raise Rejected("heads", f"does not divide model.width = {width}")
            self.model = fresh_model(architecture, made)
        self.remarks = {
            name: f"has no effect on {architecture or 'a pretrained model'}"
            for name in idle
            if name in sizes and sizes[name] != SIZES[name]
        }

    @staticmethod
    def loaded(name: str, changes: dict[str, object], remote_code: bool, fresh: bool) -> Scorer:
        try:
            model, tokenizer = load(name, torch.float32, remote_code)
            if changes:
                changes = checked(model.config, changes)
                model, tokenizer = load(name, torch.float32, remote_code, **changes)
        except InputError as error:
            raise Rejected("pretrained", f"cannot be used: {error}") from None
        if model.config.is_encoder_decoder:
            raise Rejected("pretrained", "has an encoder; name a causal language model")
        return Scorer(name, type(model)(model.config) if fresh else model, tokenizer, chat=False)


def balancing_weight(model: transformers.PreTrainedModel) -> float:
    """Of the loss that spreads tokens over experts; 0 for a model that has none."""
    weight = getattr(model.config.get_text_config(), "router_aux_loss_coef", None)
    if not weight:
        return 0
    try:
        with torch.no_grad():
            model(input_ids=torch.full((1, 2), 2), use_cache=False, output_router_logits=True)
    except IndexError:  # its few layers are all of those that come before any router
        return 0
    return float(weight)


def numbers_in(cache: object, depth: int = 5) -> int:
    if isinstance(cache, Tensor):
        return int(cache.numel()) if cache.is_floating_point() else 0
    held = getattr(cache, "__dict__", cache)
    parts = list(held.values()) if isinstance(held, dict) else held
    if depth == 0 or not isinstance(parts, list | tuple):
        return 0
    return sum(numbers_in(part, depth - 1) for part in parts)


class HostedTransformers(HostedModel):
    def __init__(self, made: Transformers, supplied: dict[str, Any]) -> None:
        super().__init__(made.model, supplied)
        self.scorer, self.remarks = made.scorer, made.remarks
        if self.scorer:
            self.words = made.model.config.get_text_config().vocab_size
        self.balancing = balancing_weight(made.model)
        self.balancing_loss: Tensor | None = None
        self.checkpoints = False
        # The head runs only where answers are read: a pretrained one is much of the model.
        self.readouts: Tensor | None = None
        head = made.model.get_output_embeddings()
        if isinstance(head, nn.Linear):
            head.register_forward_pre_hook(self.at_readouts)

    def at_readouts(self, _head: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor] | None:
        if self.readouts is None or inputs[0].dim() != 3:
            return None
        readouts, self.readouts = self.readouts, None
        return (inputs[0].flatten(0, 1).index_select(0, readouts)[None],)

    def logits(self, tokens: Tensor, readouts: Tensor, checkpoint: bool) -> Tensor:
        model = self.module
        if checkpoint != self.checkpoints and model.supports_gradient_checkpointing:
            self.checkpoints = checkpoint
            # transformers has renamed these methods.
            kind = "activation" if hasattr(model, "activation_checkpointing_enable") else "gradient"
            getattr(model, f"{kind}_checkpointing_{'enable' if checkpoint else 'disable'}")()
        routing = {}
        if self.balancing and model.training:
            # Experts are balanced over real tokens, and a row's last read-out is its last token.
            marks = torch.zeros_like(tokens).flatten().index_fill(0, readouts, 1).view_as(tokens)
            real = marks.flip(1).cummax(1).values.flip(1)
            routing = {"output_router_logits": True, "attention_mask": real}
        self.readouts = readouts
        output = model(input_ids=tokens, use_cache=False, **routing)
        picked, self.readouts = self.readouts is None, None
        self.balancing_loss = getattr(output, "aux_loss", None)
        logits = output.logits.flatten(0, 1)
        return (logits if picked else logits.index_select(0, readouts))[:, : self.words]

    def extra_loss(self) -> list[Tensor]:
        loss, self.balancing_loss = self.balancing_loss, None
        return [self.balancing * loss] if isinstance(loss, Tensor) else []

    def states(self, tokens: Tensor) -> object:
        return self.module(
            input_ids=tokens, use_cache=False, output_hidden_states=True
        ).hidden_states

    def state_size(self, length: int) -> int | None:
        """That of the cache which it decodes with."""
        tokens = torch.full((1, length), 2, device=self.module.device)
        try:
            with torch.no_grad():
                output = self.module.eval()(input_ids=tokens, use_cache=True)
        except Exception:  # some cannot cache at small sizes, and train all the same
            return None
        finally:
            self.module.train()
        return numbers_in(output.get("past_key_values", output.get("cache_params"))) or None

    def can_export(self) -> bool:
        return True

    def export(self, folder: str, config: dict[str, object]) -> None:
        # config.json comes first, since it marks the folder as one that may be written again.
        Path(folder).mkdir(parents=True, exist_ok=True)
        (Path(folder) / "config.json").write_text(json.dumps(config))
        own = {key: value for key, value in config.items() if key.startswith(("tomnn_", "eos_"))}
        self.module.config.update({key: value for key, value in own.items() if value is not None})
        if not self.scorer:
            self.module.generation_config.eos_token_id = config["eos_token_id"]
        transformers.utils.logging.disable_progress_bar()
        self.module.save_pretrained(folder)
        if self.scorer:
            self.scorer.tokenizer.save_pretrained(folder)

    # For a pretrained model.

    def vocabulary_size(self) -> int:
        return self.words

    def tokenize(self, questions: list[Posed]) -> list[tuple[tuple[int, ...], int]]:
        assert self.scorer
        rows = []
        for text, _, answer in questions:
            _, prompt, (ending,) = self.scorer.speller.spell(text, [answer or "a"])
            if not ending:
                raise InputError(f"{self.scorer.name} has no token for the answer {answer!r}")
            self.scorer.require_room(len(prompt) + len(ending) - 1)
            rows.append((prompt + ending, len(ending)))
        return rows

    def answer(self, questions: list[Posed]) -> list[dict[str, object]]:
        assert self.scorer
        if not all(choices for _, choices, _ in questions):
            raise InputError("a pretrained model is scored on choices, and a question has none")
        self.module.eval()
        with torch.no_grad():
            replies = list(self.scorer.answer([(text, choices) for text, choices, _ in questions]))
        self.module.train()
        return replies
