"""The stack ["gru", "attention", "gru"] for peer.py, with tomnn's savings as PyTorch allows them.

What a scene's questions begin with is encoded once, nothing is padded, and the last layer's output
and feed-forward run only where an answer is read. A row is that beginning, then each question's
own tokens. The form "unrolled" gives the compiler the GRU's steps, in place of nn.GRU.
"""

from collections.abc import Callable
from os.path import commonprefix
from pathlib import Path

import torch
from peer_protocol import Step
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

QUESTIONS = 4  # of a scene
HEADS = 4


def batches(steps: list[Step]) -> list[tuple[Tensor, ...]]:
    made = []
    for scenes in steps:
        shared = min(len(commonprefix(scene)) for scene in scenes)
        tokens = torch.tensor(scenes)  # the quickstart's questions are equally long
        made.append((tokens[:, 0, :shared], tokens[:, :, shared:-1], tokens[:, :, -1].flatten()))
    return made


def load(folder: Path, form: str, device: str) -> tuple[list[Tensor], Callable[..., Tensor]]:
    stored = load_file(folder / "model.safetensors", device)
    weights = {name: torch.nn.Parameter(values) for name, values in stored.items()}
    width = weights["embedding"].shape[1]
    modules = {}
    for block in ("block0", "block2"):
        modules[block] = gru = torch.nn.GRU(width, width, batch_first=True)
        for theirs, ours in (("ih", "gates"), ("hh", "recurrent")):
            for kind in ("weight", "bias"):
                setattr(gru, f"{kind}_{theirs}_l0", weights[f"{block}.mixer.{ours}.{kind}"])

    def linear(name: str, x: Tensor) -> Tensor:
        return functional.linear(x, weights[f"{name}.weight"], weights.get(f"{name}.bias"))

    def norm(name: str, x: Tensor) -> Tensor:
        return functional.rms_norm(x, (width,), weights[f"{name}.weight"], 1e-6)

    def convolve(block: str, before: Tensor, x: Tensor) -> Tensor:
        taps = weights[f"{block}.convolution"]
        joined = torch.cat([before, x], 1)
        for back in range(len(taps)):
            x = x + taps[back] * joined.narrow(1, len(taps) - 1 - back, x.shape[1])
        return x

    def recur(block: str, x: Tensor, state: Tensor) -> Tensor:
        if form != "unrolled":
            return modules[block](x, state[None].to(x.dtype))[0]
        states = []
        for given in linear(f"{block}.mixer.gates", x.transpose(0, 1)).unbind():
            reset, update, fresh = given.chunk(3, 1)
            own = linear(f"{block}.mixer.recurrent", state).chunk(3, 1)
            fresh = (fresh + (reset + own[0]).sigmoid() * own[2]).tanh()
            state = fresh + (update + own[1]).sigmoid() * (state - fresh)
            states.append(state)
        return torch.stack(states, 1)

    def mixer_inputs(block: str, x: Tensor, shared: int) -> tuple[Tensor, Tensor]:
        """[scenes, shared, width] and [questions, own tokens, width]"""
        scenes, own = norm(f"{block}.mixer_norm", x).split([shared, x.shape[1] - shared], 1)
        before = scenes[:, 1 - len(weights[f"{block}.convolution"]) :]
        own = own.reshape(QUESTIONS * len(x), -1, width)
        return (
            convolve(block, torch.zeros_like(before), scenes),
            convolve(block, before.repeat_interleave(QUESTIONS, 0), own),
        )

    def gru_states(block: str, x: Tensor, shared: int) -> tuple[Tensor, Tensor]:
        scenes, own = mixer_inputs(block, x, shared)
        scenes = recur(block, scenes, scenes.new_zeros(len(x), width))
        return scenes, recur(block, own, scenes[:, -1].repeat_interleave(QUESTIONS, 0))

    def row(scenes: Tensor, own: Tensor) -> Tensor:
        return torch.cat([scenes, own.reshape(len(scenes), -1, width)], 1)

    def finish(block: str, x: Tensor, mixed: Tensor) -> Tensor:
        x = x + linear(f"{block}.mixer.output", mixed)
        hidden = linear(f"{block}.up", norm(f"{block}.feed_forward_norm", x))
        return x + linear(f"{block}.down", functional.gelu(hidden, approximate="tanh"))

    def logits(beginnings: Tensor, questions: Tensor) -> Tensor:
        shared, length = beginnings.shape[1], questions.shape[2]
        tokens = torch.cat([beginnings, questions.flatten(1)], 1)
        x = functional.embedding(tokens, weights["embedding"])
        x = finish("block0", x, row(*gru_states("block0", x, shared)))

        place = torch.arange(x.shape[1], device=device)
        question = (place - shared) // length
        sees = (place <= place[:, None]) & ((place < shared) | (question == question[:, None]))
        qkv = linear("block1.mixer.qkv", row(*mixer_inputs("block1", x, shared)))
        heads = qkv.unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4).unbind()
        mixed = functional.scaled_dot_product_attention(*heads, attn_mask=sees)
        x = finish("block1", x, mixed.transpose(1, 2).flatten(2))

        mixed = gru_states("block2", x, shared)[1][:, -1]
        x = finish("block2", x[:, shared + length - 1 :: length].flatten(0, 1), mixed)
        return functional.linear(norm("norm", x), weights["head"])

    return list(weights.values()), logits
