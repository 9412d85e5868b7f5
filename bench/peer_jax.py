"""A peer of ./dev bench: the LLaMA of peer_llama.py in JAX, with a whole step jitted.

    peer_jax.py jax train|evaluate MODEL_FOLDER ROWS_FILE heads_first|tokens_first fp32|bf16 cpu

The form is the layout that attention works in. Which is faster depends on the sizes.
"""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array
from peer_protocol import read_steps, serve, shared_scenes
from safetensors.numpy import load_file

Batch = tuple[Array, ...]
Weights = dict[str, Any]


def load(folder: Path, depth: int) -> Weights:
    stored = load_file(folder / "model.safetensors")

    def weight(*names: str) -> Array:
        return jnp.concatenate([stored.pop(f"{name}.weight") for name in names]).T

    layers = [
        (
            weight(f"{name}.input_layernorm"),
            weight(*(f"{name}.self_attn.{part}_proj" for part in "qkv")),
            weight(f"{name}.self_attn.o_proj"),
            weight(f"{name}.post_attention_layernorm"),
            weight(f"{name}.mlp.gate_proj", f"{name}.mlp.up_proj"),
            weight(f"{name}.mlp.down_proj"),
        )
        for name in (f"model.layers.{layer}" for layer in range(depth))
    ]
    ends = {"norm": weight("model.norm"), "head": weight("lm_head")}
    return {"embedding": weight("model.embed_tokens").T, "layers": layers, **ends}


def losses(config: Weights, form: str, precision: str, weights: Weights, batch: Batch) -> Array:
    tokens, positions, sees, readouts, answers = batch
    width, heads = config["hidden_size"], config["num_attention_heads"]
    kind = jnp.bfloat16 if precision == "bf16" else jnp.float32

    def linear(x: Array, weight: Array) -> Array:
        return jnp.dot(x.astype(kind), weight.astype(kind), preferred_element_type=jnp.float32)

    def norm(x: Array, scale: Array) -> Array:
        return x * jax.lax.rsqrt((x * x).mean(1, keepdims=True) + config["rms_norm_eps"]) * scale

    def split(x: Array, turn: Array | None = None) -> Array:
        x = x.reshape(len(x), heads, -1)
        if turn is not None:
            (low, high), (cos, sin) = jnp.split(x, 2, 2), jnp.split(turn, 2, 1)
            x = jnp.concatenate([low * cos - high * sin, high * cos + low * sin], 2)
        x = x.reshape(len(tokens), -1, heads, width // heads)
        return x.swapaxes(1, 2) if form == "heads_first" else x

    def attend(queries: Array, keys: Array, values: Array, mask: Array) -> Array:
        asking, asked = ("bhqc", "bhkc") if form == "heads_first" else ("bqhc", "bkhc")
        scores = jnp.einsum(f"{asking},{asked}->bhqk", queries, keys) * (heads / width) ** 0.5
        shares = jax.nn.softmax(jnp.where(mask[:, None], scores, -1e30))
        return jnp.einsum(f"bhqk,{asked}->bqhc", shares, values).reshape(-1, width)

    rates = config["rope_theta"] ** (-jnp.arange(0, width // heads, 2) * heads / width)
    angles = jnp.outer(jnp.arange(tokens.shape[1]), rates)
    turn = jnp.stack([jnp.cos(angles), jnp.sin(angles)], 1)[positions.ravel()]
    scenes = jnp.arange(len(tokens))[:, None]
    read = (scenes * tokens.shape[1] + readouts).ravel()
    x = weights["embedding"][tokens.ravel()]  # [tokens, width], so that each product is a plain one
    for number, layer in enumerate(weights["layers"], 1):
        first_norm, qkv, output, second_norm, gate_up, down = layer
        normed, query_turn = norm(x, first_norm), turn
        if number < len(weights["layers"]):
            queries, keys, values = jnp.split(linear(normed, qkv), 3, 1)
        else:
            queries = linear(normed[read], qkv[:, :width])
            keys, values = jnp.split(linear(normed, qkv[:, width:]), 2, 1)
            x, query_turn, sees = x[read], turn[read], sees[scenes, readouts]
        mixed = attend(split(queries, query_turn), split(keys, turn), split(values), sees)
        x = x + linear(mixed, output)
        gate, up = jnp.split(linear(norm(x, second_norm), gate_up), 2, 1)
        x = x + linear(jax.nn.silu(gate) * up, down)
    logits = linear(norm(x, weights["norm"]), weights["head"])
    return optax.softmax_cross_entropy_with_integer_labels(logits, answers.ravel())


def main() -> None:
    _, work, folder, rows_file, form, precision, _ = sys.argv[1:]
    config = json.loads((Path(folder) / "config.json").read_text())
    weights = load(Path(folder), config["num_hidden_layers"])
    batches = [tuple(map(jnp.array, columns)) for columns in shared_scenes(read_steps(rows_file))]
    forward = partial(losses, config, form, precision)
    if work == "evaluate":
        evaluate = jax.jit(forward)
        return serve(work, batches, lambda batch: evaluate(weights, batch)[0])

    matrices = jax.tree.map(lambda weight: weight.ndim > 1, weights)
    adamw = optax.adamw(1e-4, 0.9, 0.98, weight_decay=0.01, mask=matrices)
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), adamw)

    def update(state: tuple[Weights, Any], batch: Batch) -> tuple[tuple[Weights, Any], Array]:
        loss, gradients = jax.value_and_grad(lambda at: forward(at, batch).mean())(state[0])
        changes, moments = optimizer.update(gradients, state[1], state[0])
        return (optax.apply_updates(state[0], changes), moments), loss

    jitted, state = jax.jit(update, donate_argnums=0), (weights, optimizer.init(weights))

    def train(batch: Batch) -> Array:
        nonlocal state
        state, loss = jitted(state, batch)
        return loss

    serve(work, batches, train)


if __name__ == "__main__":
    main()
