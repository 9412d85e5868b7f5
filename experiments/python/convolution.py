from torch import Tensor, nn
from torch.nn import functional


class GatedConvolution(nn.Module):
    """A mixer with no memory beyond its filter: a causal convolution, times a gate."""

    def __init__(self, width: int, taps: int = 32) -> None:
        super().__init__()
        self.input = nn.Linear(width, 2 * width)
        self.filter = nn.Conv1d(width, width, taps, groups=width)
        self.output = nn.Linear(width, width)
        self.reach = taps - 1

    def forward(self, x: Tensor) -> Tensor:  # [rows, length, width] -> the same
        values, gate = self.input(x).chunk(2, dim=-1)
        mixed = self.filter(functional.pad(values.transpose(1, 2), (self.reach, 0)))
        return self.output(mixed.transpose(1, 2) * gate)

    def state_size(self, sequence_length: int) -> int:
        return int(self.filter.in_channels) * min(self.reach, sequence_length)
