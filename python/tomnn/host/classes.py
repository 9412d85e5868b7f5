"""From a reference such as mine.py:Net to its class, its kind and its instances."""

import dataclasses
import difflib
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from tomnn.collector import collector_paused
from tomnn.errors import InputError
from tomnn.host.evaluator import HostedEvaluator
from tomnn.host.imports import Root, import_plugin, root_at
from tomnn.host.modules import HostedMixer, HostedModel, seed_python
from tomnn.host.options import Constructor
from tomnn.host.source import Source, versions_of
from tomnn.host.task import HostedTask
from tomnn.plugins import Evaluator, Task

# The arguments that the host gives a constructor, under its own names and under zoology's.
SUPPLIED = {
    "task": {"seed": "seed"},
    "evaluator": {"seed": "seed"},
    "model": {
        "vocabulary_size": "vocabulary_size",
        "vocab_size": "vocabulary_size",
        "positions": "positions",
    },
    "mixer": {
        "width": "width",
        "d_model": "width",
        "layer": "layer",
        "layer_idx": "layer",
        "positions": "positions",
        "l_max": "positions",
    },
}
WRAPPERS = {
    "task": HostedTask,
    "evaluator": HostedEvaluator,
    "model": HostedModel,
    "mixer": HostedMixer,
}


def kind_of(found: object) -> str | None:
    if not isinstance(found, type):
        return None
    if issubclass(found, torch.nn.Module):
        names = inspect.signature(found).parameters
        return "model" if "vocabulary_size" in names or "vocab_size" in names else "mixer"
    if issubclass(found, Task):
        return "task"
    return "evaluator" if issubclass(found, Evaluator) else None


def class_in(module: ModuleType, place: str, name: str) -> tuple[type, str]:
    found: object = module
    for part in name.split("."):
        found = getattr(found, part, None)
    kind = kind_of(found) if name else None
    if kind and isinstance(found, type):
        return found, kind
    if found is not None and name:
        raise InputError(
            f"{name} in {place} is not a class that derives from torch.nn.Module, tomnn.Task or "
            "tomnn.Evaluator"
        )
    known = [
        key
        for key, value in vars(module).items()
        if kind_of(value) and value.__module__.partition(".")[0] not in ("torch", "tomnn")
    ]
    guess = [*difflib.get_close_matches(name, known, 1, 0), "Net"][0]
    problem = f"{place} has no class {name}" if name else f"{place} names no class"
    raise InputError(
        f"{problem}; did you mean {Path(place).name}:{guess}? It has: {', '.join(known) or 'none'}"
    )


class PluginClass:
    def __init__(self, reference: str) -> None:
        self.reference = reference
        place, _, name = (reference + ":" * reference.endswith(".py")).rpartition(":")
        with collector_paused():
            self.root, self.module = import_plugin(place)
        found, self.kind = class_in(self.module, place, name)
        # An evaluator's name is part of its options' keys, where a dot would not do.
        self.name = name if self.kind == "evaluator" else Path(reference).name
        self.adopt(found)

    def adopt(self, found: type) -> None:
        self.file = Path(self.module.__file__ or "")
        self.summary = (found.__doc__ or "").strip().partition("\n")[0]
        self.constructor = Constructor(found, SUPPLIED[self.kind], self.file.parent)
        if self.kind == "evaluator":
            arguments = self.constructor.arguments
            arguments[:] = [one for one in arguments if one.option and not one.option.is_table]

    def source(self, _pretrained: str) -> dict[str, object]:
        self.root.activate()
        return Source(self.root, self.module).record(self.reference)

    def description(self, pretrained: str) -> dict[str, object]:
        options = [argument.option for argument in self.constructor.arguments]
        return {
            "name": self.name,
            "kind": self.kind,
            "summary": self.summary,
            "file": str(self.file),
            "options": [dataclasses.asdict(option) for option in options if option],
            "source": self.source(pretrained),
        }

    def instance(self, settings: dict[str, Any], supplied: dict[str, Any]) -> Any:  # noqa: ANN401
        self.root.activate()
        seed_python(supplied["seed"])
        # A task or an evaluator must leave PyTorch's generator as the host has set it.
        with torch.random.fork_rng(devices=[], enabled=self.kind in ("task", "evaluator")):
            torch.default_generator.manual_seed(supplied["seed"])
            return self.constructor(settings, supplied)

    def make(self, settings: dict[str, Any], supplied: dict[str, Any]) -> object:
        return WRAPPERS[self.kind](self.instance(settings, supplied), supplied)


class TransformersClass(PluginClass):
    """Built in, so its own source is no part of a run's identity. Pretrained weights are."""

    root: Root

    def __init__(self) -> None:
        try:
            from tomnn.hugging_face import plugin
        except ModuleNotFoundError as missing:
            raise InputError(
                f"it needs {missing.name}. Run: {sys.executable} -m pip install transformers"
            ) from None
        self.reference = self.name = "transformers"
        self.root, self.module, self.kind = root_at(None), plugin, "model"
        self.adopt(plugin.Transformers)

    def source(self, pretrained: str) -> dict[str, object]:
        return {
            "reference": self.reference,
            "checksum": self.module.revision_to_load(pretrained) if pretrained else "built-in",
            "entry": self.reference,
            "files": [],
            "packages": versions_of(["torch", "transformers"]),
        }

    def make(self, settings: dict[str, Any], supplied: dict[str, Any]) -> object:
        return self.module.HostedTransformers(self.instance(settings, supplied), supplied)


def plugin_class(reference: str) -> PluginClass:
    return TransformersClass() if reference == "transformers" else PluginClass(reference)
