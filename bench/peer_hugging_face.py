"""Hugging Face's LLaMA for peer.py, with a row for each question: what most users would write."""

from collections.abc import Callable
from pathlib import Path

from peer_protocol import Step
from torch import Tensor, arange, tensor
from transformers import LlamaForCausalLM


def batches(steps: list[Step]) -> list[tuple[Tensor, ...]]:
    """Rows padded on the right, so that causal attention needs no mask, to one static length."""
    flat = [[row for scene in scenes for row in scene] for scenes in steps]
    length = max(len(row) for rows in flat for row in rows) - 1
    return [
        (
            tensor([row[:-1] + [0] * (length + 1 - len(row)) for row in rows]),
            tensor([len(row) - 2 for row in rows]),
            tensor([row[-1] for row in rows]),
        )
        for rows in flat
    ]


def load(folder: Path, _form: str, device: str) -> tuple[list[Tensor], Callable[..., Tensor]]:
    model = LlamaForCausalLM.from_pretrained(folder, attn_implementation="sdpa").to(device)

    def logits(tokens: Tensor, last: Tensor) -> Tensor:
        states = model.model(input_ids=tokens, use_cache=False).last_hidden_state
        return model.lm_head(states[arange(len(tokens), device=device), last])

    return list(model.parameters()), logits
