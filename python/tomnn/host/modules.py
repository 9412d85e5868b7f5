"""A torch.nn.Module as a model or as a mixer. python/mirror.hpp is the other end."""

import contextlib
import functools
import inspect
import numbers
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from tomnn.errors import InputError
from tomnn.host import bridge
from tomnn.host.errors import Breach, shown

# The second is zoology's.
EXTRA_LOSSES = ("extra_loss", "get_auxiliary_loss")


def seed_python(seed: int) -> None:
    random.seed(seed)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(seed % 2**32)


def in_fp32(forward: Callable[..., object], x: object, *more: object, **named: object) -> object:
    """Under autocast cuDNN's recurrences are fp16, whose small gradients vanish."""
    with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
        return forward(x.float() if isinstance(x, Tensor) else x, *more, **named)


def require_shape(value: object, wanted: list[int], what: str, axes: str) -> Tensor:
    if isinstance(value, Tensor) and value.is_floating_point() and list(value.shape) == wanted:
        return value
    raise Breach(
        f"{what} is {shown(value)}; expected one tensor of floats with the shape {axes} = {wanted}"
    )


def methods_of(parts: list[nn.Module], *names: str) -> list[Callable[..., Any]]:
    return [
        getattr(part, name)
        for part in parts
        for name in names
        if callable(getattr(type(part), name, None))
    ]


class HostedModule:
    def __init__(self, module: nn.Module) -> None:
        self.module = module.train()
        parts = list(module.modules())
        self.extra_losses = methods_of(parts, *EXTRA_LOSSES)
        self.loggers = methods_of(parts, "logged_scalars")
        self.step_listeners = methods_of(parts, "set_training_step")
        for tell in self.step_listeners:
            tell(0)  # for the host's checks, which come before any step
        for part in parts:
            if isinstance(part, nn.RNNBase):
                part.forward = functools.partial(in_fp32, part.forward)
        # The host holds an alias of each buffer, since a module may put a new tensor in its place.
        saved = module.state_dict(keep_vars=True)
        self.aliases = {
            name: buffer.detach() for name, buffer in module.named_buffers() if name in saved
        }

    def tensors(self) -> list[str]:
        named = dict(self.module.named_parameters()) | self.aliases
        for name, tensor in named.items():
            if nn.parameter.is_lazy(tensor):
                raise InputError(f"{name} has no shape yet; give its lazy layer its input size")
            if tensor.is_complex():
                raise InputError(
                    f"{name} is complex. Hold torch.view_as_real() of it, and call "
                    "torch.view_as_complex() in forward()"
                )
        bridge.give(list(named.values()))
        return list(named)

    def follow_buffers(self) -> None:
        for name, alias in self.aliases.items():
            alias.data = self.module.get_buffer(name).detach()

    def to(self, device: str) -> None:
        self.module.to(device)
        self.follow_buffers()

    def train(self, on: bool) -> None:
        self.module.train(on)

    def state_size(self, length: int) -> int | None:
        ask = getattr(self.module, "state_size", None)
        if not callable(ask) or "sequence_length" not in inspect.signature(ask).parameters:
            return None
        size = ask(sequence_length=length)
        if not isinstance(size, numbers.Real):
            raise Breach(f"state_size() gave {shown(size)}; expected a number")
        return round(float(size))

    def begin(self, seed: int, step: int) -> None:
        seed_python(seed)
        for tell in self.step_listeners if step >= 0 else []:
            tell(step)

    def logged_scalars(self) -> list[str]:
        """Those of one name are averaged."""
        values: dict[str, list[Tensor]] = {}
        for ask in self.loggers:
            scalars = ask()
            if not isinstance(scalars, dict):
                raise Breach(f"logged_scalars() gave {shown(scalars)}; expected a dict of numbers")
            for name, value in scalars.items():
                one = isinstance(value, Tensor) and value.numel() == 1
                if not one and not isinstance(value, numbers.Real):
                    raise Breach(f"the logged scalar {name} is {shown(value)}; expected a number")
                number = torch.as_tensor(value).detach().float().reshape(())
                values.setdefault(str(name), []).append(number)
        bridge.give([torch.stack(same).mean() for same in values.values()])
        return list(values)

    def extra_loss(self) -> list[Tensor]:
        """None, or one."""
        losses = [ask() for ask in self.extra_losses] if self.module.training else []
        losses = [loss for loss in losses if loss is not None and not isinstance(loss, int | float)]
        for loss in losses:
            if not isinstance(loss, Tensor) or loss.numel() != 1:
                raise Breach(f"its extra loss is {shown(loss)}; expected a tensor of one number")
        return [sum(loss.float().sum() for loss in losses)] if losses else []


class HostedMixer(HostedModule):
    def __init__(self, module: nn.Module, _supplied: dict[str, Any]) -> None:
        super().__init__(module)

    def forward(self, seed: int, checkpoint: bool, step: int) -> None:
        (x,) = bridge.take()
        self.begin(seed, step)
        wanted = list(x.shape)
        what = f"the output of {type(self.module).__name__}"
        mixed = require_shape(self.module(x), wanted, what, "[rows, length, width]")
        self.follow_buffers()
        bridge.give([mixed, *self.extra_loss()])


class HostedModel(HostedModule):
    def __init__(self, module: nn.Module, supplied: dict[str, Any]) -> None:
        super().__init__(module)
        self.words: int = supplied["vocabulary_size"]

    @contextlib.contextmanager
    def without_dropout(self) -> Iterator[None]:
        layers = [one for one in self.module.modules() if isinstance(one, nn.Dropout)]
        for layer in layers:
            layer.eval()
        yield
        self.module.train()

    def logits(self, tokens: Tensor, readouts: Tensor, _checkpoint: bool) -> Tensor:
        output = self.module(tokens)
        wanted = [*tokens.shape, self.words]
        axes = "[rows, length, vocabulary]"
        logits = require_shape(getattr(output, "logits", output), wanted, "its output", axes)
        return logits.flatten(0, 1).index_select(0, readouts)

    def forward(self, seed: int, checkpoint: bool, step: int) -> None:
        tokens, readouts = bridge.take()
        self.begin(seed, step)
        # Only the host's checks run in training without gradients. Dropout inside an expert draws
        # for the tokens that the expert gets, which would look to them like reading ahead.
        is_check = self.module.training and not torch.is_grad_enabled()
        with self.without_dropout() if is_check else contextlib.nullcontext():
            logits = self.logits(tokens, readouts, checkpoint)
        self.follow_buffers()
        bridge.give([logits, *self.extra_loss()])

    def role(self, name: str) -> str | None:
        """The head is the last linear layer with an output for each word."""
        owner = self.module.get_submodule(name.rpartition(".")[0])
        layers = [one for one in self.module.modules() if isinstance(one, nn.Linear)]
        heads = [layer for layer in layers if layer.out_features == self.words]
        if isinstance(owner, nn.Embedding):
            return "embedding"
        return "head" if owner in heads[-1:] else None

    def states(self, tokens: Tensor) -> object:
        return self.module.hidden_states(tokens) if hasattr(self.module, "hidden_states") else []

    def hidden_states(self, seed: int, checkpoint: bool, step: int) -> None:
        tokens, readouts = bridge.take()
        self.begin(seed, step)
        layers = self.states(tokens)
        if not isinstance(layers, list | tuple):
            raise Breach(f"hidden_states() gave {shown(layers)}; expected a list of tensors")
        picked: list[Tensor] = []
        for layer in layers:
            wanted = [*tokens.shape, *getattr(layers[0], "shape", [0])[-1:]]
            states = require_shape(layer, wanted, "a hidden state", "[rows, length, width]")
            picked.append(states.flatten(0, 1).index_select(0, readouts))
        bridge.give(picked)

    def can_export(self) -> bool:
        return False
