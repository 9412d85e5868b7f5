"""Two mixers with the same arguments and other defaults. Each notes what it was given."""

from pathlib import Path

from torch import nn


class Soft(nn.Module):
    def __init__(self, gain: float = 1.0, rank: int | None = 4, shape: str = "soft"):
        super().__init__()
        Path(f"{type(self).__name__}.txt").write_text(repr((gain, rank, shape)))

    def forward(self, x):
        return x


class Hard(Soft):
    def __init__(self, gain: float = 2.0, rank: int = 8, shape: str = "hard"):
        super().__init__(gain, rank, shape)
