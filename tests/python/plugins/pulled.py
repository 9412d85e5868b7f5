"""A model with matrices whose gradients do not depend on the data."""

import torch
from torch import nn


class Pulled(nn.Module):
    def __init__(self, vocabulary_size: int):
        super().__init__()
        self.words = nn.Embedding(vocabulary_size, 4)
        self.out = nn.Linear(4, vocabulary_size)
        random = torch.Generator().manual_seed(0)
        self.wide = nn.Parameter(torch.randn(8, 24, generator=random))
        self.tall = nn.Parameter(torch.randn(40, 12, generator=random))

    def forward(self, tokens):
        return self.out(self.words(tokens))

    def extra_loss(self):
        return self.wide.sin().sum() + self.tall.pow(4).sum()
