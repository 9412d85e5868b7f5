"""LLaMA for peer.py, written for speed.

A scene is encoded once, the projections of a layer are fused, and the last layer's queries and
feed-forward run only where an answer is read.
"""

import json
from collections.abc import Callable
from pathlib import Path

import torch
from peer_protocol import Step, shared_scenes
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional


def batches(steps: list[Step]) -> list[tuple[Tensor, ...]]:
    return [tuple(map(torch.tensor, columns)) for columns in shared_scenes(steps)]


def load(folder: Path, _form: str, device: str) -> tuple[list[Tensor], Callable[..., Tensor]]:
    config = json.loads((folder / "config.json").read_text())
    stored = load_file(folder / "model.safetensors", device)
    width, heads = config["hidden_size"], config["num_attention_heads"]
    parameters: list[Tensor] = []

    def weight(*names: str) -> Tensor:
        parameters.append(torch.nn.Parameter(torch.cat([stored.pop(f"{n}.weight") for n in names])))
        return parameters[-1]

    layers = [
        (
            weight(f"{name}.input_layernorm"),
            weight(*(f"{name}.self_attn.{part}_proj" for part in "qkv")),
            weight(f"{name}.self_attn.o_proj"),
            weight(f"{name}.post_attention_layernorm"),
            weight(f"{name}.mlp.gate_proj", f"{name}.mlp.up_proj"),
            weight(f"{name}.mlp.down_proj"),
        )
        for name in (f"model.layers.{layer}" for layer in range(config["num_hidden_layers"]))
    ]
    embedding, last_norm, head = map(weight, ("model.embed_tokens", "model.norm", "lm_head"))
    pairs = torch.arange(0, width // heads, 2, device=device)
    angles = torch.arange(256, device=device).outer(
        config["rope_theta"] ** (-pairs * heads / width)
    )
    turns = torch.stack([angles.cos(), angles.sin()], 1)

    def norm(x: Tensor, scale: Tensor) -> Tensor:
        return functional.rms_norm(x, (width,), scale, config["rms_norm_eps"])

    def split(x: Tensor, turn: Tensor | None = None) -> Tensor:
        x = x.unflatten(2, (heads, -1))
        if turn is not None:
            (low, high), (cos, sin) = x.chunk(2, 3), turn.chunk(2, 2)
            x = torch.cat([low * cos - high * sin, high * cos + low * sin], 3).to(x.dtype)
        return x.transpose(1, 2)

    def logits(tokens: Tensor, positions: Tensor, sees: Tensor, readouts: Tensor) -> Tensor:
        x, turn = functional.embedding(tokens, embedding), turns[positions]
        at_readouts = torch.arange(len(tokens), device=device)[:, None], readouts
        # With one question a scene, a row is a chain, and a GPU can use flash attention.
        mask = sees[:, None] if readouts.shape[1] > 1 else None
        for number, (first_norm, qkv, output, second_norm, gate_up, down) in enumerate(layers, 1):
            normed, query_turn = norm(x, first_norm), turn
            if number < len(layers):
                queries, keys, values = functional.linear(normed, qkv).chunk(3, 2)
            else:
                queries = functional.linear(normed[at_readouts], qkv[:width])
                keys, values = functional.linear(normed, qkv[width:]).chunk(2, 2)
                x, query_turn, mask = x[at_readouts], turn[at_readouts], sees[at_readouts][:, None]
            mixed = functional.scaled_dot_product_attention(
                split(queries, query_turn),
                split(keys, turn),
                split(values),
                attn_mask=mask,
                is_causal=mask is None,
            )
            x = x + functional.linear(mixed.transpose(1, 2).flatten(2), output)
            gate, up = functional.linear(norm(x, second_norm), gate_up).chunk(2, 2)
            x = x + functional.linear(functional.silu(gate) * up, down)
        return functional.linear(norm(x, last_norm), head).flatten(0, 1)

    return parameters, logits
