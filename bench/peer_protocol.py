"""What the peers share: the questions that bench.cpp wrote, and its way of answering."""

import json
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, SupportsFloat

import numpy

Step = list[list[list[int]]]  # scenes, their questions, and the tokens of each up to its answer


def read_steps(rows_file: str) -> list[Step]:
    steps: list[Step] = json.loads(Path(rows_file).read_text())
    return steps


def tree_of(scene: list[list[int]]) -> tuple[list[tuple[int, int]], list[int]]:
    """Each token of a scene's tree with the place of the one before it, and each question's end."""
    places: dict[tuple[int, int], int] = {}
    ends = []
    for row in scene:
        place = -1
        for token in row[:-1]:
            place = places.setdefault((token, place), len(places))
        ends.append(place)
    return list(places), ends


def shared_scenes(steps: list[Step]) -> list[tuple[Any, ...]]:
    """A row for each scene, in which what its questions have in common stands once.

    For each step: tokens and positions [scenes, length], who sees whom [scenes, length, length],
    and the read-outs and answers [scenes, questions]. Rows are padded to one static length.
    """
    trees = [[tree_of(scene) for scene in scenes] for scenes in steps]
    length = max(len(nodes) for step in trees for nodes, _ in step)
    made = []
    for scenes, step in zip(steps, trees, strict=True):
        tokens = numpy.zeros((len(step), length), int)
        sees = numpy.tile(numpy.eye(length, dtype=bool), (len(step), 1, 1))
        for row, (nodes, _) in enumerate(step):
            for place, (token, before) in enumerate(nodes):
                tokens[row, place] = token
                if before >= 0:
                    sees[row, place] |= sees[row, before]
        readouts = numpy.array([ends for _, ends in step])
        answers = numpy.array([[row[-1] for row in scene] for scene in scenes])
        made.append((tokens, sees.sum(2) - 1, sees, readouts, answers))
    return made


def serve(work: str, batches: Sequence[Any], step: Callable[[Any], SupportsFloat]) -> None:
    """Gives the first losses, and then times N steps whenever it is sent N."""
    check = [float(step(batch)) for batch in batches[: 3 if work == "train" else 1]]
    print(json.dumps({"check": check}), flush=True)
    for line in sys.stdin:
        count = int(line)
        start = time.perf_counter()
        for number in range(count):
            loss = step(batches[number % len(batches)])
        float(loss)  # waits for what was only queued
        print(json.dumps({"seconds": (time.perf_counter() - start) / count}), flush=True)
