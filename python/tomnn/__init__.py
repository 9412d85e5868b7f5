"""Experiments on how neural networks generalise: the tomnn program, from Python."""

from tomnn.commands import compare, run, sample, score
from tomnn.errors import Error, InputError
from tomnn.function import Asked, Reply
from tomnn.output import Output, load
from tomnn.plugins import (
    Evaluation,
    Evaluator,
    Example,
    Metric,
    Observation,
    PerPosition,
    Prediction,
    Question,
    Task,
)

__all__ = [
    "Asked",
    "Error",
    "Evaluation",
    "Evaluator",
    "Example",
    "InputError",
    "Metric",
    "Observation",
    "Output",
    "PerPosition",
    "Prediction",
    "Question",
    "Reply",
    "Task",
    "compare",
    "load",
    "run",
    "sample",
    "score",
]
