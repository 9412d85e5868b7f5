"""The peer of ./dev bench: Hugging Face's LLaMA in the best PyTorch loop that we could write.

    peer.py train|evaluate MODEL_FOLDER ROWS_FILE eager|compile fp32|bf16

It speaks the protocol of bench.cpp, from the same weights and on the same questions.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from transformers import LlamaForCausalLM

Batch = tuple[torch.Tensor, torch.Tensor, torch.Tensor]
EVALUATION_ROWS = 160  # few enough for the activations to stay in the cache


def load_batches(file: Path) -> list[Batch]:
    """Rows padded on the right, so that causal attention needs no mask, to one static length."""
    batches: list[list[list[int]]] = json.loads(file.read_text())
    length = max(len(row) for rows in batches for row in rows) - 1
    return [
        (
            torch.tensor([row[:-1] + [0] * (length + 1 - len(row)) for row in rows]),
            torch.tensor([len(row) - 2 for row in rows]),
            torch.tensor([row[-1] for row in rows]),
        )
        for rows in batches
    ]


def make_step(work: str, folder: str, form: str, precision: str) -> Callable[[Batch], torch.Tensor]:
    model = LlamaForCausalLM.from_pretrained(folder, attn_implementation="sdpa")
    model.train(work == "train")

    def losses(tokens: torch.Tensor, last: torch.Tensor, answers: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bf16"):
            states = model.model(input_ids=tokens, use_cache=False).last_hidden_state
            logits = model.lm_head(states[torch.arange(len(tokens)), last])
        return torch.nn.functional.cross_entropy(logits.float(), answers, reduction="none")

    forward = torch.compile(losses, dynamic=False) if form == "compile" else losses
    groups = [
        {
            "params": [p for p in model.parameters() if (p.dim() > 1) == matrix],
            "weight_decay": decay,
        }
        for matrix, decay in ((True, 0.01), (False, 0.0))
    ]
    optimizer = torch.optim.AdamW(groups, lr=1e-4, betas=(0.9, 0.98), fused=True)

    def train(batch: Batch) -> torch.Tensor:
        loss = forward(*batch).mean()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad(set_to_none=True)
        return loss.detach()

    def evaluate(batch: Batch) -> torch.Tensor:
        with torch.inference_mode():
            parts = zip(*(column.split(EVALUATION_ROWS) for column in batch), strict=True)
            return torch.cat([forward(*part) for part in parts])[0]

    return train if work == "train" else evaluate


def main() -> None:
    work, folder, rows_file, form, precision = sys.argv[1:]
    batches = load_batches(Path(rows_file))
    step = make_step(work, folder, form, precision)
    check = [float(step(batch)) for batch in batches[: 3 if work == "train" else 1]]
    print(json.dumps({"check": check}), flush=True)
    for line in sys.stdin:
        count = int(line)
        start = time.perf_counter()
        for number in range(count):
            step(batches[number % len(batches)])
        print(json.dumps({"seconds": (time.perf_counter() - start) / count}), flush=True)


if __name__ == "__main__":
    main()
