"""The two figures of docs/replication.md."""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

DEVELOPMENT_ORDER = 5
RULES = ["first_named", "last_named", "earliest_leaver"]

# Text stays text, and the same results give the same bytes.
plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tomnn", "font.size": 9})
plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False})


def save(figure: Figure, file: Path) -> None:
    figure.savefig(file, metadata={"Date": None, "Creator": None})


def by_order(models: dict[str, pd.DataFrame], mastery: float, file: Path) -> None:
    """Accuracy against order: means, and a band from the worst seed to the best."""
    figure, (hard, deep) = plt.subplots(
        1, 2, figsize=(9.5, 3.4), sharey=True, width_ratios=[3, 2], layout="constrained"
    )
    panels = [
        (hard, "hard", 2, "Hard: where simple rules fail"),
        (deep, "deep", 4, "Deep: where a rival fails"),
    ]
    for axes, kind, lowest, title in panels:
        orders = [k for k in range(lowest, 9) if k != DEVELOPMENT_ORDER]
        for (name, runs), marker in zip(models.items(), "osD^v<>P", strict=True):
            scores = 100 * runs[[f"{kind}_k{k}" for k in orders]]
            learned = runs["validation"].min() >= mastery
            (line,) = axes.plot(
                *(orders, scores.mean(), "-" if learned else "--"),
                marker=marker,
                markersize=4,
                label=name if learned else f"{name}, not mastered",
            )
            axes.fill_between(orders, scores.min(), scores.max(), color=line.get_c(), alpha=0.2)
        if kind == "hard":
            shortcut = 100 * pd.concat(models.values())[[f"hard_shortcut_k{k}" for k in orders]]
            axes.plot(orders, shortcut.mean(), "k:", label="best shortcut")
        axes.axvspan(lowest - 0.3, 4.3, color="0.93", zorder=0)
        axes.set(title=title, xlabel="order (shaded: trained)", xticks=orders)
        axes.set(xlim=(lowest - 0.3, 8.3), ylim=(-2, 102))
    hard.set_ylabel("accuracy, %")
    figure.legend(*hard.get_legend_handles_labels(), loc="outside right center")
    save(figure, file)


def by_step(sizes: dict[str, pd.DataFrame], file: Path) -> None:
    """Scores and agreement through training: a column for each size, a line for each seed."""
    accuracy = {f"test_k{k}": f"order {k}" for k in (1, 2, 3)} | {"pairs_k2": "pairs, order 2"}
    rows = {"accuracy, %": accuracy, "agreement at order 2, %": {f"as_{r}": r for r in RULES}}
    figure, grid = plt.subplots(
        *(2, len(sizes)),
        figsize=(9.5, 4.6),
        sharex="col",
        sharey=True,
        squeeze=False,
        layout="constrained",
    )
    for row, (label, columns), first_colour in zip(grid, rows.items(), (0, 4), strict=True):
        for axes, runs in zip(row, sizes.values(), strict=True):
            for colour, (column, name) in enumerate(columns.items(), first_colour):
                for _, run in runs.groupby("seed"):
                    (line,) = axes.plot(run["step"], 100 * run[column], f"C{colour}", linewidth=1)
                line.set_label(name)
        row[0].set(ylabel=label, ylim=(-2, 102))
        row[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5))
    for top, bottom, name in zip(*grid, sizes, strict=True):
        top.set_title(name)
        bottom.set_xlabel("step")
    save(figure, file)
