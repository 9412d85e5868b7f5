"""Experiments on how neural networks generalise: the tomnn program, from Python."""

from tomnn.commands import run, sample, score
from tomnn.errors import Error, InputError
from tomnn.function import Question, Reply
from tomnn.output import Output, load

__all__ = ["Error", "InputError", "Output", "Question", "Reply", "load", "run", "sample", "score"]
