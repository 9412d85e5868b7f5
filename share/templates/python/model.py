"""A model for tomnn. To try it:

tomnn check my_plugin.py:Net
tomnn run quickstart.toml --set model.plugin=my_plugin.py:Net --set train.steps=200
"""

from torch import Tensor, nn


class Net(nn.Module):
    """Layers of GRU with residual connections."""

    # tomnn gives vocabulary_size. The other arguments are options of [model].
    def __init__(self, vocabulary_size: int, width: int = 64, layers: int = 2) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, width)
        self.layers = nn.ModuleList(nn.GRU(width, width, batch_first=True) for _ in range(layers))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, vocabulary_size))

    def hidden_states(self, tokens: Tensor) -> list[Tensor]:
        """Optional: probes read these. Each is [rows, length, width]."""
        states = [self.embedding(tokens)]
        for layer in self.layers:
            states.append(states[-1] + layer(states[-1])[0])
        return states

    def forward(self, tokens: Tensor) -> Tensor:
        """From [rows, length], padded on the right, to [rows, length, vocabulary]."""
        return self.head(self.hidden_states(tokens)[-1])
