"""A PyTorch module that tomnn trains as a plugin, and that peer.py trains in a plain loop."""

from collections.abc import Callable
from pathlib import Path

import torch
from peer_protocol import Step
from safetensors.torch import load_file
from torch import Tensor, nn


class Transformer(nn.Module):
    def __init__(self, vocabulary_size: int, positions: int, width: int = 64) -> None:
        super().__init__()
        self.words = nn.Embedding(vocabulary_size, width)
        self.places = nn.Embedding(positions, width)
        layer = nn.TransformerEncoderLayer(width, 4, 2 * width, 0, batch_first=True)
        self.layers = nn.TransformerEncoder(layer, 2)
        self.head = nn.Linear(width, vocabulary_size)

    def forward(self, tokens: Tensor) -> Tensor:
        length = tokens.shape[1]
        mask = nn.Transformer.generate_square_subsequent_mask(length, tokens.device)
        x = self.words(tokens) + self.places.weight[:length]
        return self.head(self.layers(x, mask, is_causal=True))


def batches(steps: list[Step]) -> list[tuple[Tensor, ...]]:
    """Tokens padded on the right, the place of each row's last one, and the answers."""
    made = []
    for scenes in steps:
        rows = [torch.tensor(row) for scene in scenes for row in scene]
        tokens = nn.utils.rnn.pad_sequence([row[:-1] for row in rows], batch_first=True)
        lasts = torch.tensor([len(row) - 2 for row in rows])
        made.append((tokens, lasts, torch.stack([row[-1] for row in rows])))
    return list(made)


def load(run: Path, _form: str, device: str) -> tuple[list[Tensor], Callable[..., Tensor]]:
    stored = load_file(run / "model.safetensors")
    words, width = stored["words.weight"].shape
    model = Transformer(words, len(stored["places.weight"]), width)
    model.load_state_dict(stored)
    model.to(device)

    def logits(tokens: Tensor, lasts: Tensor) -> Tensor:
        return model(tokens)[torch.arange(len(tokens), device=device), lasts]

    return list(model.parameters()), logits
