"""Runs every part of the replication, then writes its compact results, figures and tables.

    ./dev exec python experiments/replication/study.py [--out DIR] [--jobs N]

Finished runs are skipped. It rewrites docs/replication/, and the marked tables of
docs/replication.md.
"""

import argparse
import csv
import io
import json
import os
import re
import shutil
import statistics
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
TOMNN = ROOT / "build" / "bin" / "tomnn"
DOCS = ROOT / "docs"

GROUPS = [(4, 4), (5, 7), (5, 8), (6, 7), (6, 8), (6, 9)]
# In percent, by (q, order), from the multiples of chance in section 2.1 and from section 2.3.
PAPER = {
    (3, 2): [78.7, 70.0, 62.3, 65.9, 61.9, 55.8],
    (3, 3): [69.3, 64.1, 50.0, 63.6, 57.4, 45.7],
    (4, 2): [77.0, 69.2, 63.5, 65.0, 63.2, 55.5],
    (4, 3): [67.2, 63.0, 56.2, 59.2, 54.5, 38.0],
}
SINGLE_GROUP = [
    "probes",
    "gpt2",
    "kaiming",
    "sizes",
    "wording",
    "untrained",
    "shuffled",
    "second_order",
    "share",
    "presence",
]
FIGURES = [
    ("groups", "structures"),
    ("sizes", "sizes"),
    ("kaiming", "curves"),
    ("second_order", "scores"),
]
# The columns of the compact file: (split, slice, metric).
KEPT = {
    **{
        f"{kind}_k{k}": (f"{kind}_k{k}", "all", "accuracy")
        for kind in ("test", "hard")
        for k in (1, 2, 3, 4)
        if (kind, k) != ("hard", 1)
    },
    **{f"shortcut_k{k}": (f"test_k{k}", "all", "best_shortcut") for k in (2, 3, 4)},
    **{f"pairs_k{k}": (f"test_k{k}", "pair=presence", "both_correct") for k in (1, 2, 3)},
    **{
        f"as_{rule}_k2": ("test_k2", f"rule={rule}", "agreement")
        for rule in ("first_named", "last_named", "earliest_leaver")
    },
}

Row = dict[str, str]


def tomnn(*words: str | Path) -> str:
    return subprocess.run([TOMNN, *words], stdout=subprocess.PIPE, text=True, check=True).stdout


def runs_of(part: str, folder: Path) -> list[Row]:
    """One row for each run."""
    columns = {place: name for name, place in KEPT.items()}
    runs: dict[str, Row] = defaultdict(dict)
    with (folder / "results.csv").open() as file:
        for row in csv.DictReader(file):
            if column := columns.get((row["split"], row["slice"], row["metric"])):
                runs[row["run"]][column] = f"{float(row['value']):.4f}"
    for name, run in runs.items():
        training = json.loads((folder / "runs" / name / "results.json").read_text())["training"]
        run |= {
            "part": part,
            "run": name,
            "steps": training["steps"],
            "validation": f"{training['validation_accuracy']:.4f}",
        }
    return list(runs.values())


class Summary:
    """Means and intervals over seeds, as `tomnn compare` gives them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.tables: dict[tuple[str, str], dict[tuple[str, str, str], Row]] = {}

    def table(self, metric: str = "accuracy", part: str = "all") -> dict[tuple[str, str, str], Row]:
        if (metric, part) not in self.tables:
            text = tomnn(
                "compare", self.folder, "--format=csv", "--metric", metric, "--slice", part
            )
            self.tables[metric, part] = {
                (row["runs"], row["mastered"], row["split"]): row
                for row in csv.DictReader(io.StringIO(text))
            }
        return self.tables[metric, part]

    def cell(
        self, setting: tuple[str, str], split: str, metric: str = "accuracy", part: str = "all"
    ) -> str:
        row = self.table(metric, part).get((*setting, split))
        if not row:
            return "-"
        value = float(row["value"])
        return (
            f"{100 * value:.1f} "
            f"±{100 * max(float(row['high']) - value, value - float(row['low'])):.1f}"
        )

    def field(self, setting: tuple[str, str], split: str, name: str) -> float:
        return float(self.table().get((*setting, split), {name: "0"})[name])


def markdown(header: str, rows: Iterable[list[str]]) -> str:
    lines = [header.split("|"), ["---"] * len(header.split("|")), *rows]
    return "".join("| " + " | ".join(cells) + " |\n" for cells in lines)


def groups_table(summary: Summary) -> str:
    rows = []
    for q in (3, 4):
        for index, (n, m) in enumerate(GROUPS):
            models = [
                (f"{model} containers={q} characters={n} interactions={m}", "true")
                for model in ("llama", "canon")
            ]
            cells = [
                f"({n},{m},{q})",
                ", ".join(f"{summary.field(model, 'test_k1', 'seeds'):.0f}" for model in models),
            ]
            for order in (2, 3):
                split = f"test_k{order}"
                cells += [
                    f"{PAPER[q, order][index]}",
                    *(summary.cell(model, split) for model in models),
                    f"{100 * summary.field(models[0], split, 'best_shortcut'):.1f}",
                ]
            rows.append(cells)
    return markdown(
        "(n,m,q)|Mastered, of 5|Order 2: paper|llama|canon|shortcut|Order 3: paper|"
        "llama|canon|shortcut",
        rows,
    )


def settings_table(out: Path, parts: list[str]) -> str:
    rows = []
    for part in parts:
        summary = Summary(out / part)
        for setting in dict.fromkeys(key[:2] for key in summary.table()):
            name = f"`{part}` {'' if setting[0] == part else setting[0]}".strip() + (
                "" if setting[1] == "true" else ", not mastered"
            )
            rows.append(
                [
                    name,
                    f"{summary.field(setting, 'test_k1', 'seeds'):.0f}",
                    *(summary.cell(setting, f"test_k{k}") for k in (1, 2, 3, 4)),
                    " / ".join(
                        f"{100 * summary.field(setting, f'test_k{k}', 'best_shortcut'):.0f}"
                        for k in (2, 3)
                    ),
                    summary.cell(setting, "test_k2", "both_correct", "pair=presence"),
                ]
            )
    return markdown(
        "Manifest|Seeds|Order 1|Order 2|Order 3|Order 4|Shortcut, 2 / 3|Presence pairs, order 2",
        rows,
    )


def probes_table(out: Path) -> str:
    rows = []
    for part, label, layer in (("probes", "probes", 2), ("second_order", "llama", 3)):
        summary = Summary(out / part)
        for family in ("belief", "belief_asked", "presence", "presence_asked"):
            metrics = ("probe_accuracy", "untrained_accuracy", "majority_accuracy")
            rows.append(
                [
                    f"`{part}`",
                    f"`{family}`",
                    *(
                        summary.cell((label, "true"), "test_k1", metric, f"{family}/layer={layer}")
                        for metric in metrics
                    ),
                ]
            )
    return markdown("Manifest|Family|Trained|Untrained|Commonest label", rows)


def pooled_table(runs: list[Row]) -> str:
    rows = []
    for model in ("llama", "canon"):
        own = [
            run
            for run in runs
            if run["part"] == "groups" and model in run["run"] and float(run["validation"]) >= 0.99
        ]
        means = (
            statistics.mean(float(run[key]) for run in own)
            for key in ("test_k1", "test_k2", "test_k3", "hard_k2", "hard_k3", "pairs_k2")
        )
        follows = (
            sum(float(run[f"as_{rule}_k2"]) > 0.75 for run in own)
            for rule in ("last_named", "first_named")
        )
        beats = sum(float(run["test_k2"]) > float(run["shortcut_k2"]) for run in own)
        rows.append(
            [
                model,
                str(len(own)),
                *(f"{100 * mean:.1f}" for mean in means),
                *map(str, follows),
                str(beats),
            ]
        )
    return markdown(
        "Model|Runs|Order 1|Order 2|Order 3|Hard 2|Hard 3|Presence pairs|Follow last "
        "named|Follow first named|Beat the shortcut",
        rows,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "results" / "replication")
    parser.add_argument("--jobs", default=str(len(os.sched_getaffinity(0))))
    arguments = parser.parse_args()
    out = arguments.out
    runs = []
    for part in ["groups", *SINGLE_GROUP]:
        tomnn(
            "run",
            HERE / f"{part}.toml",
            "--out",
            out / part,
            "--jobs",
            arguments.jobs,
            "--threads=1",
        )
        runs += runs_of(part, out / part)

    (DOCS / "replication").mkdir(exist_ok=True)
    with (DOCS / "replication" / "results.csv").open("w", newline="") as file:
        writer = csv.DictWriter(
            file, ["part", "run", "steps", "validation", *KEPT], lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows(runs)
    for part, figure in FIGURES:
        shutil.copy(out / part / "figures" / f"{figure}.svg", DOCS / "replication" / f"{part}.svg")

    tables = {
        "groups": groups_table(Summary(out / "groups")),
        "pooled": pooled_table(runs),
        "models": settings_table(out, SINGLE_GROUP[:5]),
        "controls": settings_table(out, SINGLE_GROUP[5:]),
        "probes": probes_table(out),
    }
    page = DOCS / "replication.md"
    page.write_text(
        re.sub(
            r"(<!-- table (\w+) -->\n)(\|.*\n)*",
            lambda match: match[1] + tables[match[2]],
            page.read_text(),
        )
    )


if __name__ == "__main__":
    main()
