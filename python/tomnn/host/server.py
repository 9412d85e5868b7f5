"""Answers the requests of the program. Each names an object, a method and its arguments."""

import functools
import gc
import itertools
import json
import os
import traceback
from pathlib import Path
from typing import Any

import torch

from tomnn.errors import InputError
from tomnn.host import bridge, ranks
from tomnn.host.classes import PluginClass, plugin_class
from tomnn.host.errors import Breach, Rejected
from tomnn.host.imports import Root
from tomnn.process import INSIDE

OWN_FOLDER = str(Path(__file__).parent)


class Server:
    """Object 0."""

    def __init__(self) -> None:
        self.objects: dict[int, tuple[object, Root | None]] = {0: (self, None)}
        self.handles = itertools.count(1)
        self.classes = functools.cache(plugin_class)

    def load(self, reference: str, pretrained: str) -> dict[str, object]:
        return self.classes(reference).description(pretrained)

    def make(
        self, reference: str, settings: dict[str, Any], supplied: dict[str, Any]
    ) -> dict[str, object]:
        found: PluginClass = self.classes(reference)
        try:
            made = found.make(settings, supplied)
        except Rejected as rejection:
            return {"rejected": rejection.args}
        handle = next(self.handles)
        self.objects[handle] = made, found.root
        return {"handle": handle, "remarks": getattr(made, "remarks", {})}

    def join_ranks(self, rank: int, size: int, meeting: str) -> dict[str, object]:
        return ranks.join(rank, size, meeting)

    def drop(self, handle: int) -> None:
        del self.objects[handle]
        # The process goes on to other runs, which should not find this one's memory taken.
        if len(self.objects) == 1 and torch.cuda.is_initialized():
            gc.collect()
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats()

    def answer(self, request: bytes) -> bytes:
        try:
            handle, method, arguments = json.loads(request)
            target, root = self.objects[handle]
            if root is not None:
                root.activate()
            return bridge.encoded(["value", getattr(target, method)(**arguments)])
        except InputError as error:
            return bridge.encoded(["bad input", str(error)])
        except Breach as error:
            return bridge.encoded(["failure", str(error)])
        except BaseException as error:  # sys.exit() too: nothing can pass through C++
            return bridge.encoded(["failure", own_traceback(error)])


def own_traceback(error: BaseException) -> str:
    """Without the frames of the way into the plugin."""
    told = traceback.TracebackException.from_exception(error)
    told.stack[:] = [
        frame
        for frame in told.stack
        if not frame.filename.startswith((OWN_FOLDER, "<frozen importlib"))
    ]
    return "\n" + "".join(told.format()).rstrip()


def serve(library: str, words: list[str]) -> int:
    os.environ[INSIDE] = str(os.getpid())
    return bridge.run(library, words, Server().answer)
