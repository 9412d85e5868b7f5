"""Plugins that are right, and use all that they may."""

import os
import random
from itertools import pairwise

import numpy
import torch
from torch import nn

import tomnn

if "IMPORTS" in os.environ:
    with open(os.environ["IMPORTS"], "a") as imports:
        print(os.getpid(), file=imports)
print("a line that is no part of any output")


class Noisy(nn.Module):
    """It draws from three generators, ties its head, and replaces its buffer."""

    def __init__(self, vocabulary_size: int, width: int = 8, dropout: float = 0.1, penalty=0.0):
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, width)
        self.body = nn.ModuleDict({"gru": nn.GRU(width, width, batch_first=True)})
        self.dropout, self.penalty = nn.Dropout(dropout), penalty
        self.head = nn.Linear(width, vocabulary_size)
        self.head.weight = self.embedding.weight
        self.unused = nn.Parameter(torch.ones(1))
        self.register_buffer("steps", torch.zeros(()))

    def hidden_states(self, tokens):
        from layers import SCALE

        x = self.embedding(tokens) * SCALE * (1 + self.steps / 1000)
        return [x, self.body["gru"](x)[0]]

    def forward(self, tokens):
        x = self.dropout(self.hidden_states(tokens)[-1])
        if self.training:
            self.steps = self.steps + 1
            if self.dropout.p:
                x = x * (1 + random.random() / 10 + numpy.random.rand() / 10)
        return self.head(x)

    def extra_loss(self):
        return self.penalty * self.unused.square()

    def logged_scalars(self):
        return {"unused": self.unused}


class Averages(nn.Module):
    """As zoology calls a layer. It keeps weights that no scheme of the stack would draw."""

    def __init__(self, d_model, layer_idx=None, gain=1.0, **kwargs):
        super().__init__()
        self.mark = nn.Parameter(torch.full((2, 2), float(layer_idx)), requires_grad=False)
        self.out, self.gain = nn.Linear(d_model, d_model), gain

    def set_training_step(self, step):
        self.step = step

    def logged_scalars(self):
        return {"step": self.step, "layer": self.mark[0, 0]}

    def extra_loss(self):
        return self.out.bias.square().sum()

    def forward(self, x):
        counts = torch.arange(1, x.shape[1] + 1, device=x.device)[:, None]
        return self.gain * self.out(x.cumsum(1) / counts)


class Changes(tomnn.Task):
    """Its sequences differ in length, and not every token has a target."""

    def __init__(self, longest: int = 24):
        self.longest = longest

    def splits(self):
        return {"train": 400, "validation": 20, "test": 60}

    def example(self, split, random):
        bits = random.choices([0, 1], k=random.randint(self.longest - 3, self.longest))
        targets = [None] + ["same" if old == new else "other" for old, new in pairwise(bits)]
        return tomnn.Example.per_position(list(map(str, bits)), targets)


class Last(tomnn.Task):
    def splits(self):
        return {"train": 300, "validation": 20, "test": 40}

    def story(self, random):
        return random.choices("abc", k=random.randint(12, 15))

    def asked(self, letters):
        return tomnn.Example(
            " ".join(letters),
            [
                tomnn.Question(
                    prompt, letters[at], ["a", "b", "c"], {"at": at}, {"middle": letters[5]}
                )
                for prompt, at in (("last ?", -1), ("first ?", 0))
            ],
        )

    def example(self, split, random):
        return self.asked(self.story(random))

    def pairs(self, split, random):
        letters = self.story(random)
        both = [self.asked([*letters, last]) for last in "ab"]
        return {"ending": [tomnn.Example(one.context, one.questions[:1]) for one in both]}

    def probe_labels(self, split, random):
        return {"last": "abc".index(self.story(random)[-1])}


class Again(tomnn.Evaluator):
    def __init__(self, factor: int = 2):
        self.factor = factor

    def observe(self, observation):
        return {"right": observation.correct, "scaled": self.factor * observation.correct}

    def finish(self, evaluation):
        examples = evaluation.examples("test", 0)
        replies = evaluation.predict(examples)
        pairs = zip(replies, examples, strict=True)
        right = [reply.choice == one.questions[0].answer for reply, one in pairs]
        evaluation.save("note.txt", f"{len(evaluation.hidden_states(examples))} layers")
        yield tomnn.Metric("test", "asked_again", sum(right) / len(right), len(right))
