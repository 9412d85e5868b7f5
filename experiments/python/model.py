from torch import Tensor, nn


class Net(nn.Module):
    """A GRU with a linear head."""

    def __init__(self, vocabulary_size: int, width: int = 64, dropout: float = 0.1) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, width)
        self.gru = nn.GRU(width, width, batch_first=True)
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(width, vocabulary_size))

    def forward(self, tokens: Tensor) -> Tensor:  # [rows, length] -> [rows, length, vocabulary]
        return self.head(self.gru(self.embedding(tokens))[0])
