"""A tomnn.Task, as the host asks it."""

import inspect
import numbers
import statistics
from collections.abc import Callable
from random import Random
from typing import Any

from tomnn.errors import InputError
from tomnn.host.bridge import as_text
from tomnn.host.errors import Breach, shown
from tomnn.host.examples import items, table, texts, written
from tomnn.plugins import PerPosition, Task

SURVEYED = 256  # examples of each split, for their number of questions and their targets
MOST_CHOICES = 64  # with more targets than this, a sequence is scored on the model's best token


class HostedTask:
    def __init__(self, task: Task, supplied: dict[str, Any]) -> None:
        self.task, self.seed = task, supplied["seed"]
        self.takes_index = {
            name: "index" in inspect.signature(getattr(task, name)).parameters
            for name in ("example", "pairs", "probe_labels")
        }
        self.sizes: dict[str, int] = {}
        self.targets: dict[str, frozenset[str]] = {}

    def ask(self, method: str, split: str, index: int) -> Any:  # noqa: ANN401
        function: Callable[..., object] = getattr(self.task, method)
        random = Random(f"{self.seed} {split} {index}")
        return function(split, random, **{"index": index} if self.takes_index[method] else {})

    def checked(self, example: object, split: str, index: int) -> list[Any]:
        try:
            return written(example, self.targets.get(split, frozenset()))
        except Breach as breach:
            raise Breach(f"example {index} of {split}: {breach}") from None

    def example(self, split: str, index: int) -> list[Any]:
        return self.checked(self.ask("example", split, index), split, index)

    def examples(self, split: str, indices: list[int]) -> list[str]:
        return [as_text(self.example(split, index)) for index in indices]

    def survey(self, split: str, size: int) -> tuple[dict[str, object], set[str]]:
        indices = range(0, size, max(1, size // SURVEYED))
        made = [self.ask("example", split, index) for index in indices]
        sample = [self.checked(one, split, index) for one, index in zip(made, indices, strict=True)]
        for index, first in reversed(list(zip(indices, sample, strict=True))[:16]):
            if self.example(split, index) != first:
                raise InputError(
                    f"{type(self.task).__name__}.example() is not deterministic: example {index} "
                    f"of {split} came out differently the second time. Draw only from its "
                    "argument `random`, and keep no state"
                )
        counts = [sum(question is not None for question in one[1]) for one in sample]
        targets = {
            target
            for example, one in zip(made, sample, strict=True)
            if isinstance(example, PerPosition)
            for target in filter(None, one[1])
        }
        return {
            "name": split,
            "examples": size,
            "questions": max(1, round(statistics.fmean(counts))),
            "uneven": bool(self.task.uneven) or len(set(counts)) > 1,
        }, targets

    def splits(self) -> list[dict[str, object]]:
        for name, size in table(self.task.splits(), "what splits() gave").items():
            if not isinstance(size, numbers.Integral) or not 0 < int(size) < 2**48:
                raise Breach(
                    f"the size of {name} is {shown(size)}; expected a whole number of examples"
                )
            self.sizes[name] = int(size)
        self.targets = {}
        found = {name: self.survey(name, size) for name, size in self.sizes.items()}
        trained = found["train"][1] if "train" in found else set()
        for name, (_, own) in found.items():
            both = trained | own
            self.targets[name] = frozenset(both if 1 < len(both) <= MOST_CHOICES else ())
        return [split for split, _ in found.values()]

    def words(self) -> list[str]:
        return texts(self.task.words(), "what words() gave")

    def pairs(self, split: str, index: int) -> dict[str, object]:
        return table(self.ask("pairs", split, index), "what pairs() gave")

    def pair_kinds(self, split: str) -> list[str]:
        indices = range(min(self.sizes[split], SURVEYED))
        return sorted({kind for index in indices for kind in self.pairs(split, index)})

    def pair(self, split: str, kind: str, index: int) -> list[object] | None:
        both = self.pairs(split, index).get(kind)
        if both is None:
            return None
        pair = [self.checked(one, split, index) for one in items(both, f"the pair {kind}")]
        if [len(one[1]) for one in pair] != [1, 1]:
            raise Breach(f"the pair {kind} is not two examples of one question each")
        return list(pair)

    def probe_labels(self, split: str, index: int) -> list[tuple[str, int]]:
        labels = table(self.ask("probe_labels", split, index), "what probe_labels() gave")
        classes = []
        for name, label in labels.items():
            if not isinstance(label, numbers.Integral) or int(label) < 0:
                raise Breach(f"the label {name} is {shown(label)}; expected a class, from 0")
            classes.append((name, int(label)))
        return classes
