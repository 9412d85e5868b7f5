"""A stack of two `mamba` or two `deltanet` layers for peer.py, on one question a scene.

The forms "eager" and "compile" go token by token, and the compiler unrolls that loop. Those that
start with "parallel" take all tokens at once: Mamba by doubling, and DeltaNet in its chunked form,
with a row as one chunk. The last layer's output and feed-forward run only where an answer is read.
"""

from collections.abc import Callable
from pathlib import Path

import torch
from peer_protocol import Step
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

HEADS = 4


def batches(steps: list[Step]) -> list[tuple[Tensor, ...]]:
    rows = [torch.tensor(scenes).flatten(0, 1) for scenes in steps]  # they are equally long
    return [(tokens[:, :-1], tokens[:, -1]) for tokens in rows]


def scan_in_turn(step: Tensor, rates: Tensor, x: Tensor, writes: Tensor, reads: Tensor) -> Tensor:
    state, outputs = x.new_zeros(()), []
    for now, value, write, read in zip(
        *(t.unbind(1) for t in (step, x, writes, reads)), strict=True
    ):
        state = (now[:, None] * rates).exp() * state + (now * value)[:, None] * write[:, :, None]
        outputs.append((state * read[:, :, None]).sum(1))
    return torch.stack(outputs, 1)


def scan_at_once(step: Tensor, rates: Tensor, x: Tensor, writes: Tensor, reads: Tensor) -> Tensor:
    decay, states = (step[:, :, None] * rates).exp(), (step * x)[:, :, None] * writes[..., None]
    for jump in (1 << power for power in range((x.shape[1] - 1).bit_length())):
        back = (0, 0, 0, 0, jump, -jump)
        states = states + decay * functional.pad(states, back)
        decay = decay * functional.pad(decay, back)
    return (states * reads[..., None]).sum(2)


def delta_in_turn(query: Tensor, key: Tensor, value: Tensor, beta: Tensor, log: Tensor) -> Tensor:
    """Each is [rows, heads, length, head width or 1]."""
    memory, outputs = key.new_zeros(()), []
    for q, k, v, b, a in zip(*(t.unbind(2) for t in (query, key, value, beta, log)), strict=True):
        memory = a.exp()[..., None] * memory
        error = b * (v - (k[..., None] * memory).sum(2))
        memory = memory + k[..., None] * error[:, :, None]
        outputs.append((q[..., None] * memory).sum(2))
    return torch.stack(outputs, 2)


def delta_at_once(query: Tensor, key: Tensor, value: Tensor, beta: Tensor, log: Tensor) -> Tensor:
    total = log.cumsum(2)
    left = (total - total.mT).tril().exp().tril()
    written = torch.linalg.solve_triangular(
        beta * left * (key @ key.mT), beta * value, upper=False, unitriangular=True
    )
    return (left * (query @ key.mT)) @ written


def load(folder: Path, form: str, device: str) -> tuple[list[Tensor], Callable[..., Tensor]]:
    stored = load_file(folder / "model.safetensors", device)
    weights = {name: torch.nn.Parameter(values) for name, values in stored.items()}
    width, at_once = weights["embedding"].shape[1], form.startswith("parallel")

    def linear(name: str, x: Tensor) -> Tensor:
        return functional.linear(x, weights[f"{name}.weight"], weights.get(f"{name}.bias"))

    def norm(name: str, x: Tensor) -> Tensor:
        return functional.rms_norm(x, (width,), weights[f"{name}.weight"], 1e-6)

    def convolved(name: str, x: Tensor) -> Tensor:
        taps = weights[f"{name}.convolution"]
        padded = functional.pad(x, (0, 0, len(taps) - 1, 0))
        total = weights.get(f"{name}.convolution_bias", 0)
        for back, tap in enumerate(taps.unbind()):
            total = total + tap * padded.narrow(1, len(taps) - 1 - back, x.shape[1])
        return functional.silu(total)

    def mamba(name: str, x: Tensor) -> Tensor:
        inner = convolved(name, linear(f"{name}.input", x))
        rates = -weights[f"{name}.log_rates"].view(-1, inner.shape[2]).exp()
        sizes = [weights[f"{name}.step.weight"].shape[1], len(rates), len(rates)]
        low, writes, reads = linear(f"{name}.selection", inner).split(sizes, 2)
        step = functional.softplus(linear(f"{name}.step", low).float())
        read = (scan_at_once if at_once else scan_in_turn)(step, rates, inner, writes, reads)
        return (read + weights[f"{name}.skip"] * inner) * functional.silu(linear(f"{name}.gate", x))

    def deltanet(name: str, x: Tensor) -> Tensor:
        mixed = convolved(name, linear(f"{name}.qkv", x))
        query, key, value = mixed.unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4).unbind()
        query, key = (t * (t.square().sum(3, True) + 1e-6).rsqrt() for t in (query, key))
        gate, beta = linear(f"{name}.gates", x).split([width, HEADS], 2)
        log = -weights[f"{name}.log_rates"].exp() * functional.softplus(
            linear(f"{name}.forget", x).float()
        )
        read = (delta_at_once if at_once else delta_in_turn)(
            query, key, value, beta.float().sigmoid().mT[..., None], log.mT[..., None]
        )
        size = width // HEADS
        read = functional.rms_norm(read.float(), (size,), weights[f"{name}.norm"], 1e-6 * size)
        return read.transpose(1, 2).flatten(2) * functional.silu(gate)

    mixer = mamba if "block0.mixer.skip" in weights else deltanet

    def logits(tokens: Tensor) -> Tensor:
        x = functional.embedding(tokens, weights["embedding"])
        for block in ("block0", "block1"):
            mixed = mixer(f"{block}.mixer", norm(f"{block}.mixer_norm", x))
            if block == "block1":
                x, mixed = x[:, -1], mixed[:, -1]
            x = x + linear(f"{block}.mixer.output", mixed)
            hidden = linear(f"{block}.up", norm(f"{block}.feed_forward_norm", x))
            x = x + linear(f"{block}.down", functional.gelu(hidden, approximate="tanh"))
        return functional.linear(norm("norm", x), weights["head"])

    return list(weights.values()), logits
