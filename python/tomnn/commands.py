"""The program's commands. A manifest is a file or a dict, and `set` holds overrides by key."""

from __future__ import annotations

import io
import json
import os
import socket
from typing import TYPE_CHECKING

from tomnn.errors import InputError
from tomnn.frames import pandas, read_table
from tomnn.function import Function, identity, serve
from tomnn.manifest import FilePath, Manifest, Settings, arguments, flags_of
from tomnn.output import Output, load, records_in
from tomnn.process import call

if TYPE_CHECKING:
    from pandas import DataFrame


def concluded(printed: tuple[str, list[str]], out: FilePath | None, progress: bool) -> Output:
    table, said = printed
    if progress:
        print(table, end="")
    report = [line for line in said if line.startswith("Report: ")][-1]
    return load(out or report.removeprefix("Report: ").removesuffix("report.html"))


def run(
    manifest: Manifest,
    set: Settings | None = None,
    out: FilePath | None = None,
    *,
    jobs: int | None = None,
    threads: int | None = None,
    pdf: bool = False,
    progress: bool = True,
) -> Output:
    """Trains and evaluates every run of a manifest. Ctrl-C saves, and the same call resumes."""
    words, text = arguments(manifest, set, out=out, jobs=jobs, threads=threads, pdf=pdf)
    return concluded(call(["run", *words], text, progress=progress), out, progress)


def compare(
    *folders: FilePath | Output,
    table: str | None = None,
    baseline: str | None = None,
    metric: str | None = None,
    slice: str | None = None,
    best: str | None = None,
    paired: bool = False,
) -> DataFrame:
    """A table of `tomnn compare`: scores, runs, ranking, budgets, differences or tuning."""
    flags = flags_of(
        table=table, baseline=baseline, metric=metric, slice=slice, best=best, paired=paired
    )
    paths = [os.fspath(one.path if isinstance(one, Output) else one) for one in folders]
    printed, _ = call(["compare", *flags, "--format=csv", "--", *paths])
    return read_table(io.StringIO(printed))


def sample(
    manifest: Manifest, split: str, count: int | None = None, *, set: Settings | None = None
) -> DataFrame:
    """The questions of a split: all, or those that evaluation.questions = count scores."""
    words, text = arguments(manifest, set, split=split, count=count, json=True)
    return pandas().DataFrame(records_in(call(["sample", *words], text)[0]))


def score(
    manifest: Manifest,
    function: Function | None = None,
    set: Settings | None = None,
    out: FilePath | None = None,
    *,
    command: str | None = None,
    hf: FilePath | None = None,
    url: str | None = None,
    model: str | None = None,
    name: str | None = None,
    template: str | None = None,
    shots: int | None = None,
    chat: bool = False,
    batch: int | None = None,
    timeout: int | None = None,
    concurrency: int | None = None,
    retries: int | None = None,
    max_tokens: int | None = None,
    request: Settings | None = None,
    progress: bool = True,
) -> Output:
    """Puts a manifest's questions to a function, a shell command, or a local or served model.

    The function takes a list of questions and returns a reply for each. Nothing shows which
    weights a function reads, so each call asks it every question. With a `name`, which must change
    when the model does, an interrupted call goes on from its answers.
    """
    if [function, command, hf, url].count(None) != 3:
        raise InputError("give one model to score: a function, command=..., hf=... or url=...")
    flags = {
        "template": template,
        "shots": shots,
        "chat": chat,
        "batch": batch,
        "timeout": timeout,
        "model": model,
        "concurrency": concurrency,
        "retries": retries,
        "max-tokens": max_tokens,
        "request": None if request is None else json.dumps(dict(request)),
    }
    if function is None:
        named = {"name": name} if name else {}
        words, text = arguments(
            manifest, {**named, **(set or {})}, out=out, command=command, hf=hf, url=url, **flags
        )
        return concluded(call(["score", *words], text, progress=progress), out, progress)

    ours, theirs = socket.socketpair()

    def answer() -> None:
        theirs.close()  # the program has its own
        serve(function, ours)

    with ours, theirs:
        label = name or identity(function)
        end = theirs.fileno()
        words, text = arguments(
            manifest, set, out=out, command=label, socket=end, anonymous=not name, **flags
        )
        printed = call(
            ["score", *words], text, progress=progress, descriptors=[end], meanwhile=answer
        )
    return concluded(printed, out, progress)
