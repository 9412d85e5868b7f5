"""Runs rows that begin alike as one tree, so that a story is read once for all its questions."""

import contextlib
import inspect
import os.path
from collections.abc import Iterator
from dataclasses import dataclass, field

import torch
from transformers import PreTrainedModel

from tomnn.hugging_face.spelling import Tokens

# A token attends to its whole pass under a mask, so larger passes cost more for each token.
TOKENS_IN_A_TREE = {"cpu": 640, "cuda": 2048}
# The mask of a tree takes the place of a model's own, so no tree may be longer than these.
WINDOWS = ("max_position_embeddings", "sliding_window", "window_size", "attention_chunk_size")


@dataclass
class Tree:
    places: dict[tuple[int, int], int] = field(default_factory=dict)  # by parent and token
    paths: dict[Tokens, list[int]] = field(default_factory=dict)  # the places of each row's tokens

    def add(self, row: Tokens) -> None:
        path = [-1]
        for token in row:
            path.append(self.places.setdefault((path[-1], token), len(self.places)))
        self.paths[row] = path[1:]

    def logits(self, model: PreTrainedModel, wanted: list[int]) -> torch.Tensor:
        sees = torch.eye(len(self.places), dtype=torch.bool)
        for (parent, _), place in self.places.items():
            if parent >= 0:
                sees[place] |= sees[parent]
        sees = sees.to(model.device)
        mask = torch.zeros_like(sees, dtype=model.dtype)
        return model(
            input_ids=torch.tensor([[token for _, token in self.places]], device=model.device),
            position_ids=sees.sum(1)[None] - 1,
            attention_mask=mask.masked_fill(~sees, torch.finfo(model.dtype).min)[None, None],
            logits_to_keep=torch.tensor(wanted, device=model.device),
            use_cache=False,
        ).logits[0]


def follows_trees(model: PreTrainedModel) -> bool:
    """A recurrent model does not, nor one that takes its positions from the order of its input."""
    if model.config.is_encoder_decoder:
        return False
    if not {"position_ids", "logits_to_keep"} <= inspect.signature(model.forward).parameters.keys():
        return False
    tree, row = Tree(), (3, 2, 1, 3)
    tree.add((3, 2, *(2, 3, 3, 1, 2, 2) * 2))
    tree.add(row)
    with contextlib.suppress(RuntimeError, ValueError, TypeError, IndexError, AssertionError):
        plain = model(input_ids=torch.tensor([row], device=model.device), use_cache=False).logits[0]
        gap = (tree.logits(model, tree.paths[row]) - plain).abs().max()
        return bool(gap <= plain.abs().max() * max(1e-5, 4 * torch.finfo(model.dtype).eps))
    return False


def largest_tree(model: PreTrainedModel) -> int:
    """In tokens; 0 for a model that must get its rows one by one."""
    if not follows_trees(model):
        return 0
    sizes = (getattr(model.config.get_text_config(), name, None) for name in WINDOWS)
    return min((size for size in sizes if isinstance(size, int) and size > 0), default=1 << 30)


def trees_of(rows: list[Tokens], largest: int, device: str) -> Iterator[Tree]:
    """No row is longer than `largest`. A long story has room for as much again in questions."""
    tree = Tree()
    for row in sorted(rows):
        room = min(largest, max(TOKENS_IN_A_TREE[device], 2 * len(row)))
        before = next(reversed(tree.paths), ())
        shared = len(os.path.commonprefix([row, before]))
        # A tree that is fairly full ends between two stories, and not inside one.
        full = 4 * len(tree.places) > 3 * room and 2 * shared < len(row)
        if full or len(tree.places) + len(row) - shared > room:
            yield tree
            tree = Tree()
        tree.add(row)
    if tree.paths:
        yield tree
