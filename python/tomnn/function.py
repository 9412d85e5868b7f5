"""A Python function at the far end of the line protocol of `tomnn score`."""

import contextlib
import hashlib
import json
import socket
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import CodeType
from typing import TypedDict

from tomnn.errors import InputError


class Asked(TypedDict, total=False):
    id: str
    context: str
    prompt: str
    choices: list[str]
    text: str  # only with a template or shots


# A choice, or the probability of each: in their order, or by their text. None is no answer.
Reply = str | Sequence[float] | Mapping[str, float] | None
Function = Callable[[list[Asked]], Iterable[Reply]]


def essence(value: object) -> object:
    """The same in any process and any cell of a notebook, until the code is edited."""
    if isinstance(value, CodeType):
        return (value.co_code, value.co_names, [essence(part) for part in value.co_consts])
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value


def identity(function: Function) -> str:
    """Its name and a digest of its code, by which tables tell it from an edited one."""
    code = getattr(function, "__code__", None)
    if code is None or hasattr(function, "__self__"):
        raise InputError(
            f"{function!r} is not a plain function, so nothing tells it from another model; "
            "give it a name=..."
        )
    digest = hashlib.sha256(repr(essence(code)).encode()).hexdigest()
    return f"{function.__name__.strip('<>')}-{digest[:8]}"


def plain(value: object) -> object:
    """For json.dumps: the arrays and scalars of NumPy or PyTorch."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise InputError(f"the function replied {value!r}; give a choice, or probabilities")


def as_json(reply: object) -> object:
    """A pandas Series keeps its labels, unless they only number its rows."""
    numbered = type(getattr(reply, "index", None)).__name__ == "RangeIndex"
    if hasattr(reply, "items") and not numbered:
        return {str(choice): share for choice, share in reply.items()}
    return plain(reply) if hasattr(reply, "tolist") else reply


def lines_for(function: Function, questions: list[Asked]) -> bytes:
    ids = [question["id"] for question in questions]
    returned = function(questions)
    if hasattr(returned, "iterrows"):  # a DataFrame would give the names of its columns
        returned = [row for _, row in returned.iterrows()]
    replies = list(returned) if isinstance(returned, Iterable) else []
    if len(replies) != len(ids) or isinstance(returned, str | Mapping):
        raise InputError(
            f"the function was given {len(ids)} questions and returned {returned!r:.200}; "
            "return a list with one reply for each"
        )
    lines = []
    for number, given in zip(ids, replies, strict=True):
        reply = as_json(given)
        kind = "probabilities" if isinstance(reply, list | tuple | dict) else "answer"
        lines.append(json.dumps({"id": number, kind: reply}, default=plain) + "\n")
    return "".join(lines).encode()


def serve(function: Function, channel: socket.socket) -> None:
    """Until the program closes its end. If that is for a fault, its own message says so."""
    questions: list[Asked] = []
    with channel.makefile("rb") as lines:
        while True:
            try:
                line = lines.readline()
            except ConnectionError:
                return
            if not line.endswith(b"\n"):
                return
            if line.strip():
                questions.append(json.loads(line))
                continue
            replies = lines_for(function, questions)
            questions = []
            with contextlib.suppress(ConnectionError):
                channel.sendall(replies)
