"""Plugins that are wrong, each in the way that its option names."""

import random as shared
import sys

import torch
from torch import nn

import tomnn


class Model(nn.Module):
    def __init__(self, vocabulary_size, fault="right"):
        super().__init__()
        self.fault, self.steps = fault, 0
        self.table = nn.Embedding(vocabulary_size, vocabulary_size)
        self.gate = nn.Parameter(torch.zeros(1))  # it hides the faults until it has been trained
        self.dropout = nn.Dropout(0.5)

    def forward(self, tokens):
        x = self.table(tokens)
        self.steps += torch.is_grad_enabled()
        if self.fault == "throws" and self.steps > 12:
            raise KeyError("out of cheese")
        if self.fault == "exits":
            sys.exit(0)
        if self.fault == "routes":  # its dropout draws for some tokens, and is causal all the same
            chosen = tokens % 2 == 0
            return self.dropout(x.index_put((chosen,), self.dropout(x[chosen])))
        return {
            "last_only": x[:, -1],
            "tuple": (x, None),
            "future": x + self.gate * x.roll(-1, 1),
            "neighbours": x + self.gate * x.mean(0) * self.training,
            "length": x * (1 + self.gate * x.shape[1]),
        }.get(self.fault, x)


class Reversed(nn.Module):
    def forward(self, x):
        return x.flip(1)


class Task(tomnn.Task):
    def __init__(self, fault="right"):
        self.fault = fault

    def splits(self):
        return {"train": 50, "test": 9.5 if self.fault == "size" else 9}

    def example(self, split, random, index):
        digits = str((shared if self.fault == "impure" else random).randrange(10**9))
        question = tomnn.Question("?", 1 if self.fault == "number" else "1", ["1", "2"])
        return {
            "dict": {"context": digits},
            "lengths": tomnn.Example.per_position(["1", "2"], ["1"]),
        }.get(self.fault, tomnn.Example(" ".join(digits), [question]))
