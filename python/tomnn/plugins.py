"""What a task or an evaluator in Python is made of. A model or a mixer needs none of this."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(slots=True)
class Question:
    prompt: str
    answer: str
    choices: Sequence[str] = ()
    tags: Mapping[str, int | str] = field(default_factory=dict)  # each is a slice of the results
    baselines: Mapping[str, str] = field(default_factory=dict)  # the answer of each shortcut
    rivals: Mapping[str, str] = field(default_factory=dict)  # and of each rival rule
    scratchpad: str | None = None


@dataclass(slots=True)
class PerPosition:
    tokens: Sequence[str]
    targets: Sequence[str | None]
    choices: Sequence[str] | None


@dataclass(slots=True)
class Example:
    """A model reads the context, one space, and then a question's prompt."""

    context: str
    questions: Sequence[Question]

    @staticmethod
    def per_position(
        tokens: Sequence[str], targets: Sequence[str | None], choices: Sequence[str] | None = None
    ) -> PerPosition:
        """A question after each token whose target is not None, all answered in one pass."""
        return PerPosition(tokens, targets, choices)


class Task:
    """The arguments of the constructor are the options. Only the first two methods are required.

    The methods that get `random` get one in the same state for the same example.
    """

    # Set it if the number of questions in an example varies only rarely.
    uneven = False

    def splits(self) -> Mapping[str, int]:
        """The number of examples by name. Any name but "train" and "validation" is a test."""
        raise NotImplementedError("a task needs the method splits(self)")

    def example(self, split: str, random: Random) -> Example | PerPosition:
        """It may also take `index`, the example's number in its split."""
        raise NotImplementedError("a task needs the method example(self, split, random)")

    def words(self) -> Iterable[str]:
        """Texts that are one token each, beside the words of a sample of the examples."""
        return ()

    def pairs(self, split: str, random: Random) -> Mapping[str, tuple[Example, Example]]:
        """By the respect in which they differ, two examples of one question each."""
        return {}

    def probe_labels(self, split: str, random: Random) -> Mapping[str, int]:
        """Classes, from 0, that a probe may find in the state at the end of the context."""
        return {}


@dataclass(slots=True)
class Prediction:
    choice: str  # empty on a tie
    probabilities: list[float]  # of each choice
    token: str  # the best of the whole vocabulary


@dataclass(slots=True)
class Observation:
    split: str
    context: str
    question: Question
    prediction: Prediction

    @property
    def correct(self) -> bool:
        return self.prediction.choice == self.question.answer


@dataclass(slots=True)
class Metric:
    """One line of results.csv."""

    split: str
    name: str
    value: float
    count: int = 1
    slice: str = "all"


class Evaluation(Protocol):
    """What an evaluator may use once it has observed every question."""

    splits: list[str]

    def examples(self, split: str, questions: int = 1024) -> list[Example]:
        """A sample of what is scored, with one question in each."""

    def predict(self, examples: Sequence[Example]) -> list[Prediction]:
        """One for each question, in order."""

    def hidden_states(self, examples: Sequence[Example], untrained: bool = False) -> list[Tensor]:
        """[questions, width] for each layer; none if the model does not show its states."""

    def save(self, name: str, content: str | bytes) -> None:
        """Stores a file in the run's folder."""

    def warn(self, message: str) -> None: ...


class Evaluator:
    """The arguments of the constructor are the options. Write either method, or both."""

    def observe(self, observation: Observation) -> Mapping[str, float] | None:
        """Numbers about one question. Each name becomes a mean for each split, with an interval."""
        return None

    def finish(self, evaluation: Evaluation) -> Iterable[Metric] | None:
        return None
