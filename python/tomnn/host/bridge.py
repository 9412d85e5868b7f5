"""The functions of tomnn's library that Python calls. ctypes frees the GIL for each."""

import ctypes
import json
from collections.abc import Callable
from typing import Any

import torch

from tomnn.errors import Error

Callback = ctypes.CFUNCTYPE(None, ctypes.c_char_p)
as_text = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode
library: ctypes.CDLL


def encoded(value: object) -> bytes:
    return as_text(value).encode(errors="replace")


def run(file: str, words: list[str], answer: Callable[[bytes], bytes]) -> int:
    """The whole program. `answer` is given each of its requests."""
    global library
    library = ctypes.CDLL(file)
    library.tomnn_ask.restype = ctypes.c_char_p
    arguments = (ctypes.c_char_p * len(words))(*(w.encode(errors="surrogateescape") for w in words))
    callback = Callback(lambda request: library.tomnn_reply(answer(request)))
    return int(library.tomnn_main(len(words), arguments, callback))


def ask(question: str, about: object) -> Any:  # noqa: ANN401
    reply = library.tomnn_ask(question.encode(), encoded(about))
    if reply is None:
        raise Error("the host has failed, and will say how")
    return json.loads(reply)


def take() -> list[torch.Tensor]:
    """The tensors that came with the request, or with the answer to ask()."""
    return list(torch.ops.tomnn.take())


def give(tensors: list[torch.Tensor]) -> None:
    torch.ops.tomnn.give(tensors)
