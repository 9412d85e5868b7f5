"""Runs parts of the study, and replaces their lines in docs/replication/.

    ./dev exec python experiments/replication/study.py [PART ...] [--out DIR] [--jobs N]

A part is a manifest in this folder, such as groups, or one of its variants, such as
reasoning/hybrid. Without any part, all are run.
Finished runs are skipped. Then page.py draws the tables and figures from all lines.
"""

import argparse
import json
import os
import subprocess
from pathlib import Path
from typing import Any

import figures
import page
import pandas as pd

HERE = Path(__file__).resolve().parent
TOMNN = page.ROOT / "build" / "bin" / "tomnn"

ORDERS = [k for k in range(1, 9) if k != figures.DEVELOPMENT_ORDER]
# The columns that are kept, by (split, slice, metric).
SCORES = {
    **{(f"test_k{k}", "all", "accuracy"): f"test_k{k}" for k in ORDERS},
    **{(f"hard_k{k}", "all", "accuracy"): f"hard_k{k}" for k in ORDERS},
    **{(f"deep_k{k}", "worst_share", "accuracy"): f"deep_k{k}" for k in ORDERS},
    ("deep_k4", "all", "accuracy"): "whole_deep_k4",
    **{(f"test_k{k}", "all", "best_shortcut"): f"shortcut_k{k}" for k in (2, 3)},
    **{(f"hard_k{k}", "all", "best_shortcut"): f"hard_shortcut_k{k}" for k in ORDERS},
    **{(f"test_k{k}", "pair=presence", "both_correct"): f"pairs_k{k}" for k in (1, 2, 3)},
    **{("test_k2", f"rule={rule}", "agreement"): f"as_{rule}" for rule in figures.RULES},
}

Line = dict[str, Any]


def tomnn(*words: str | Path) -> None:
    subprocess.run([TOMNN, *words], stdout=subprocess.DEVNULL, check=True)


def scores(rows: pd.DataFrame) -> Line:
    places = zip(rows["split"], rows["slice"], rows["metric"], strict=True)
    pairs = zip(places, rows["value"], strict=True)
    return {SCORES[place]: value for place, value in pairs if place in SCORES}


def by_slice(rows: pd.DataFrame, split: str, metric: str) -> pd.Series:
    return rows[(rows["split"] == split) & (rows["metric"] == metric)].set_index("slice")["value"]


def nearest_rules(rows: pd.DataFrame) -> Line:
    line: Line = {}
    for split in ("test_k2", "deep_k4"):
        if not (agreement := by_slice(rows, split, "agreement")).empty:
            line[f"nearest_{split}"] = agreement.idxmax().split("=")[1]
            line[f"agreement_{split}"] = agreement.max()
    return line


def probes(rows: pd.DataFrame) -> Line:
    """Of the last layer, on the questions that ask for what is probed."""
    line: Line = {}
    for kind in ("probe", "untrained"):
        found = by_slice(rows, "test_k1", f"{kind}_accuracy")
        for family in ("belief", "presence"):
            if not (layers := found.filter(like=f"{family}_asked/")).empty:
                line[f"{kind}_{family}"] = layers.iloc[-1]
    return line


def heads(folder: Path) -> Line:
    """The head whose removal changes the most second-order answers."""
    rows = pd.read_csv(folder / "results.csv")
    changed = by_slice(rows, "test_k2", "answers_changed").nlargest(2)
    head = changed.index[0]
    return {
        "head": head,
        "head_changes": changed.iloc[0],
        "next_head_changes": changed.iloc[1],
        "test_k1_without_head": by_slice(rows, "test_k1", "accuracy_without")[head],
    }


def identity(part: str, rows: pd.DataFrame) -> Line:
    swept = [key for key in rows.columns if "." in key]
    setting = " ".join(f"{key.split('.')[-1]}={rows[key].iloc[0]}" for key in swept)
    return {"part": part, "setting": setting, "seed": rows["seed"].iloc[0]}


def training_of(folder: Path, run: str) -> Line:
    return dict(json.loads((folder / "runs" / run / "results.json").read_text())["training"])


def last_stages(folder: Path) -> dict[str, pd.DataFrame]:
    """The rows of each run that no stage follows."""
    table = pd.read_csv(folder / "results.csv")
    if "stage" in table:
        table = table[table["stage"] == table["stage"].max()]
    return dict(list(table.groupby("run", sort=False)))


def remove_heads(folder: Path) -> None:
    """After training only: it is too slow for every point of a history."""
    for run in last_stages(folder):
        out = folder / "heads" / run
        if (out / "results.csv").exists():
            continue
        tomnn(
            *("evaluate", folder / "runs" / run, "--out", out),
            *("--set", 'evaluators=["head_removal"]'),
            *("--set", 'evaluation.splits=["test_k1", "test_k2"]'),
        )


def results(part: str, folder: Path) -> pd.DataFrame:
    """A line for each run; of a curriculum, for its last stage."""
    lines = []
    for run, rows in last_stages(folder).items():
        training = training_of(folder, run)
        lines.append(
            identity(part, rows)
            | {
                "parameters": training["parameters"],
                "steps": training["earlier_steps"] + training["steps"],
                "validation": training["validation_accuracy"],
            }
            | scores(rows)
            | nearest_rules(rows)
            | probes(rows)
            | (heads(folder / "heads" / run) if part in page.STARTS else {})
        )
    return pd.DataFrame(lines)


def history(part: str, folder: Path) -> pd.DataFrame:
    """A line for each seed and step. Steps go on counting from stage to stage."""
    lines = []
    for run, curve in pd.read_csv(folder / "history.csv").groupby("run", sort=False):
        earlier = training_of(folder, run)["earlier_steps"]
        for step, rows in curve.groupby("step", sort=False):
            lines.append(identity(part, rows) | {"step": earlier + step} | scores(rows))
    return pd.DataFrame(lines)


def replace(file: Path, part: str, lines: pd.DataFrame) -> None:
    if file.exists():
        stored = pd.read_csv(file)
        lines = pd.concat([stored[stored["part"].isin(set(page.PARTS) - {part})], lines])
    lines = lines.sort_values("part", kind="stable").convert_dtypes()
    lines.to_csv(file, index=False, float_format="%.4f")


def parts_named(names: list[str]) -> list[str]:
    return [part for part in page.PARTS if part in names or part.partition("/")[0] in names]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--out", type=Path, default=page.ROOT / "results" / "replication")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    for name in arguments.parts:
        if not parts_named([name]):
            parser.error(f"there is no part {name}; choose from {', '.join(page.PARTS)}")
    for part in parts_named(arguments.parts) or page.PARTS:
        folder = arguments.out / part
        manifest, _, variant = part.partition("/")
        tomnn(
            *("run", HERE / f"{manifest}.toml", f"--set=variant='{variant}'"),
            *("--out", folder, f"--jobs={arguments.jobs}"),
        )
        if part in page.STARTS:
            remove_heads(folder)
        replace(page.RESULTS, part, results(part, folder))
        if (folder / "history.csv").exists():
            replace(page.HISTORY, part, history(part, folder))
    page.main()


if __name__ == "__main__":
    main()
