"""A peer of ./dev bench: a model in the best PyTorch loop that we could write.

peer.py NAME train|evaluate MODEL ROWS_FILE FORM fp32|bf16 cpu|cuda

The model is that of peer_NAME.py.
"""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path

import torch
from peer_protocol import read_steps, serve

Batch = tuple[torch.Tensor, ...]  # what the model's logits take, then the answers
EVALUATION_ROWS = 160  # few enough for the activations to stay in the cache


def make_step(
    work: str,
    parameters: list[torch.Tensor],
    logits: Callable[..., torch.Tensor],
    form: str,
    precision: str,
) -> Callable[[Batch], torch.Tensor]:
    def losses(*batch: torch.Tensor) -> torch.Tensor:
        with torch.autocast(batch[0].device.type, torch.bfloat16, enabled=precision == "bf16"):
            scores = logits(*batch[:-1])
        answers = batch[-1].flatten()
        return torch.nn.functional.cross_entropy(scores.float(), answers, reduction="none")

    mode = "reduce-overhead" if parameters[0].is_cuda else None  # CUDA graphs
    forward = losses if form.endswith("eager") else torch.compile(losses, dynamic=False, mode=mode)
    groups = [
        {"params": [p for p in parameters if (p.dim() > 1) == matrix], "weight_decay": decay}
        for matrix, decay in ((True, 0.01), (False, 0.0))
    ]
    optimizer = torch.optim.AdamW(groups, lr=1e-4, betas=(0.9, 0.98), fused=True)

    def train(batch: Batch) -> torch.Tensor:
        loss = forward(*batch).mean()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad(set_to_none=True)
        return loss.detach()

    def evaluate(batch: Batch) -> torch.Tensor:
        with torch.inference_mode():
            parts = zip(*(column.split(EVALUATION_ROWS) for column in batch), strict=True)
            return torch.cat([forward(*part) for part in parts])[0]

    return train if work == "train" else evaluate


def main() -> None:
    name, work, folder, rows_file, form, precision, device = sys.argv[1:]
    model = importlib.import_module(f"peer_{name}")
    batches = [
        tuple(column.to(device) for column in batch)
        for batch in model.batches(read_steps(rows_file))
    ]
    parameters, logits = model.load(Path(folder), form, device)
    serve(work, batches, make_step(work, parameters, logits, form, precision))


if __name__ == "__main__":
    main()
