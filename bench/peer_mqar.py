"""The study of published/mqar.toml as a script, up to 99% on validation: peer_mqar.py FORM.

The form "every_token" works out logits at all positions and masks the loss, as zoology's trainer
does. "targets" works them out at the targets alone.
"""

import sys

import torch
from torch import Tensor, nn
from torch.nn import functional

WORDS, LENGTH, PAIRS, WIDTH = 8192, 64, 4, 64
STEPS, ROWS = 1500, 64


def examples(count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Tokens, and the places and values of the targets."""

    def different(low: int, high: int) -> Tensor:
        drawn = torch.randint(low, high, (2 * count, PAIRS))
        return drawn[drawn.sort().values.diff().ne(0).all(1)][:count]

    keys, values = different(1, WORDS // 2), different(WORDS // 2, WORDS)
    weights = torch.arange(1, LENGTH // 2 - PAIRS + 1) ** -0.99
    places = 2 * (PAIRS + weights.expand(count, -1).multinomial(PAIRS))
    tokens = torch.zeros(count, LENGTH, dtype=torch.long).scatter(1, places, keys)
    tokens[:, : 2 * PAIRS] = torch.stack([keys, values], 2).flatten(1)
    return tokens, places, values


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words, self.places = nn.Embedding(WORDS, WIDTH), nn.Embedding(LENGTH, WIDTH)
        self.norms = nn.ModuleList(nn.RMSNorm(WIDTH, 1e-6) for _ in range(3))
        self.qkv = nn.ModuleList(nn.Linear(WIDTH, 3 * WIDTH, bias=False) for _ in range(2))
        self.outputs = nn.ModuleList(nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(2))
        for weight in self.parameters():
            if weight.dim() == 2:
                nn.init.normal_(weight, std=0.02)

    def forward(self, tokens: Tensor, places: Tensor | None) -> Tensor:
        x = self.words(tokens) + self.places.weight
        for norm, qkv, output in zip(self.norms, self.qkv, self.outputs, strict=False):
            parts = qkv(norm(x))[:, None].chunk(3, 3)
            x = x + output(functional.scaled_dot_product_attention(*parts, is_causal=True)[:, 0])
        if places is not None:
            x = x[torch.arange(len(x))[:, None], places]
        return functional.linear(self.norms[2](x), self.words.weight)


def main(form: str) -> None:
    torch.manual_seed(1)
    model, training, validation, test = Model(), examples(100000), examples(256), examples(2048)

    def loss_of(tokens: Tensor, places: Tensor, values: Tensor) -> Tensor:
        if form == "targets":
            return functional.cross_entropy(model(tokens, places).flatten(0, 1), values.flatten())
        targets = torch.full_like(tokens, -100).scatter(1, places, values)
        return functional.cross_entropy(model(tokens, None).flatten(0, 1), targets.flatten())

    def accuracy(tokens: Tensor, places: Tensor, values: Tensor) -> float:
        with torch.no_grad():
            return float(model(tokens, places).argmax(2).eq(values).float().mean())

    compiled = torch.compile(loss_of)

    groups = [
        {"params": [p for p in model.parameters() if p.dim() == rank], "weight_decay": decay}
        for rank, decay in ((2, 0.1), (1, 0.0))
    ]
    optimizer = torch.optim.AdamW(groups, 3e-3, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 50, 1, (STEPS - step) / (0.2 * STEPS))
    )
    for step in range(1, STEPS + 1):
        compiled(*(part[(step - 1) * ROWS : step * ROWS] for part in training)).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        if step % 100 == 0 and accuracy(*validation) >= 0.99:
            break
    print(f"{accuracy(*test):.1%} after {step} steps")


if __name__ == "__main__":
    main(sys.argv[1])
