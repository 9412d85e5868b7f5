r"""A layer for tomnn's stack. To try it:

tomnn check my_plugin.py:Mixer
tomnn run quickstart.toml --set model.plugin=stack --set train.steps=200 \
    --set 'model.mixers=["my_plugin.py:Mixer"]'
"""

from torch import Tensor, nn


class Mixer(nn.Module):
    """A gated causal convolution."""

    # tomnn gives width. The other arguments are options of [model].
    def __init__(self, width: int, kernel_size: int = 8) -> None:
        super().__init__()
        self.gate = nn.Linear(width, width)
        self.filters = nn.Conv1d(width, width, kernel_size, padding=kernel_size - 1, groups=width)

    def forward(self, x: Tensor) -> Tensor:
        """From [rows, length, width] to the same. No token may read a later one."""
        mixed = self.filters(x.transpose(1, 2))[:, :, : x.shape[1]].transpose(1, 2)
        return mixed * self.gate(x).sigmoid()
