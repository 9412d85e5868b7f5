"""Checks the types in an example, and writes it as python/task.cpp reads it."""

import numbers
from collections.abc import Iterable, Mapping

from tomnn.host.errors import Breach, shown
from tomnn.plugins import Example, PerPosition, Question


def text(value: object, what: str) -> str:
    if isinstance(value, str):
        return value
    remedy = "; use str()" if isinstance(value, numbers.Number) else ""
    raise Breach(f"{what} is {shown(value)}; expected text (a str){remedy}")


def items(value: object, what: str) -> list[object]:
    if type(value) is list:
        return value
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return list(value)
    raise Breach(f"{what} is {shown(value)}; expected a list")


def texts(value: object, what: str) -> list[str]:
    return [
        item if type(item) is str else text(item, f"an item of {what}")
        for item in items(value, what)
    ]


def table(value: object, what: str) -> dict[str, object]:
    if type(value) is not dict and not isinstance(value, Mapping):
        raise Breach(f"{what} is {shown(value)}; expected a dict")
    return {text(key, f"a name in {what}"): item for key, item in value.items()}


def tag(value: object, name: str) -> int | str:
    if type(value) is int and abs(value) < 2**63:
        return value
    if isinstance(value, bool | float):
        return str(value).lower()
    if isinstance(value, numbers.Integral) and abs(int(value)) < 2**63:
        return int(value)
    return text(value, f"the tag {name}")


def answers(rules: object, what: str) -> dict[str, str]:
    return {name: text(answer, f"{what}[{name!r}]") for name, answer in table(rules, what).items()}


def written_question(question: object) -> list[object]:
    if not isinstance(question, Question):
        raise Breach(f"a question is {shown(question)}; expected a tomnn.Question")
    return [
        text(question.prompt, "the prompt"),
        text(question.answer, "the answer"),
        texts(question.choices, "choices"),
        {name: tag(value, name) for name, value in table(question.tags, "tags").items()},
        answers(question.baselines, "baselines"),
        answers(question.rivals, "rivals"),
        None if question.scratchpad is None else text(question.scratchpad, "the scratchpad"),
    ]


def written_sequence(example: PerPosition, known_targets: frozenset[str]) -> list[object]:
    tokens = texts(example.tokens, "tokens")
    targets = [
        target if target is None or type(target) is str else text(target, "a target")
        for target in items(example.targets, "targets")
    ]
    if len(tokens) != len(targets):
        raise Breach(
            f"it has {len(tokens)} tokens and {len(targets)} targets; expected a target, or None, "
            "for each token"
        )
    if not all(map(str.strip, tokens)):
        raise Breach("a token is blank; expected text that is more than white space")
    if example.choices is not None:
        return [tokens, targets, texts(example.choices, "choices"), False]
    choices = known_targets and known_targets.union(filter(None, targets))
    return [tokens, targets, sorted(choices), True]


def written(example: object, known_targets: frozenset[str] = frozenset()) -> list[object]:
    """`known_targets` are the choices of a sequence that names none."""
    if isinstance(example, PerPosition):
        return written_sequence(example, known_targets)
    if not isinstance(example, Example):
        raise Breach(f"it is {shown(example)}; expected a tomnn.Example")
    questions = items(example.questions, "questions")
    return [text(example.context, "the context"), list(map(written_question, questions))]
