"""A tomnn.Evaluator, as the host asks it."""

import math
from collections.abc import Sequence
from typing import Any, SupportsFloat

from torch import Tensor

from tomnn.host import bridge
from tomnn.host.errors import Breach, shown
from tomnn.host.examples import items, table, text, written
from tomnn.host.imports import Root
from tomnn.plugins import Evaluator, Example, Metric, Observation, Prediction, Question


def number(value: object, what: str) -> float | None:
    """JSON has no NaN."""
    if not isinstance(value, SupportsFloat) or math.prod(getattr(value, "shape", ())) != 1:
        raise Breach(f"{what} is {shown(value)}; expected one number")
    return float(value) if math.isfinite(value) else None


def prediction_from(said: dict[str, Any]) -> Prediction:
    shares = [math.nan if share is None else share for share in said["probabilities"]]
    return Prediction(said["choice"], shares, said["token"])


class HostEvaluation:
    """A tomnn.Evaluation."""

    def __init__(self, splits: list[str]) -> None:
        self.splits = splits

    def ask(self, question: str, about: object) -> Any:  # noqa: ANN401
        own = Root.active
        answer = bridge.ask(question, about)
        if own is not None:
            own.activate()  # the model may be of another folder
        return answer

    def examples(self, split: str, questions: int = 1024) -> list[Example]:
        if split not in self.splits:
            raise ValueError(f"{split!r} is not one of the scored splits {self.splits}")
        found = self.ask("examples", [split, max(0, int(questions))])
        return [Example(context, [Question(**question)]) for context, question in found]

    def predict(self, examples: Sequence[Example]) -> list[Prediction]:
        replies = self.ask("predict", [list(map(written, items(examples, "examples")))])
        return list(map(prediction_from, replies))

    def hidden_states(self, examples: Sequence[Example], untrained: bool = False) -> list[Tensor]:
        self.ask("states", [list(map(written, items(examples, "examples"))), bool(untrained)])
        return bridge.take()

    def save(self, name: str, content: str | bytes) -> None:
        self.ask("save", [name, (content.encode() if isinstance(content, str) else content).hex()])

    def warn(self, message: str) -> None:
        self.ask("warn", str(message))


class HostedEvaluator:
    def __init__(self, evaluator: Evaluator, _supplied: dict[str, Any]) -> None:
        self.evaluator = evaluator

    def observe(
        self, split: str, question: tuple[str, dict[str, Any]], prediction: dict[str, Any]
    ) -> dict[str, float | None]:
        seen = Observation(split, question[0], Question(**question[1]), prediction_from(prediction))
        values = self.evaluator.observe(seen)
        named = table({} if values is None else values, "what observe() gave")
        return {name: number(value, name) for name, value in named.items()}

    def finish(self, splits: list[str]) -> list[dict[str, object]]:
        given = self.evaluator.finish(HostEvaluation(splits))
        lines: list[dict[str, object]] = []
        for metric in items([] if given is None else given, "what finish() gave"):
            if not isinstance(metric, Metric) or metric.split not in splits:
                raise Breach(
                    f"finish() gave {shown(metric)}; expected a tomnn.Metric of one of {splits}"
                )
            lines.append(
                {
                    "split": metric.split,
                    "slice": text(metric.slice, "a metric's slice"),
                    "name": text(metric.name, "a metric's name"),
                    "value": number(metric.value, metric.name),
                    "count": int(metric.count),
                }
            )
        return lines
