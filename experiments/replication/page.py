"""Draws the tables and figures of docs/replication.md from the files in docs/replication/."""

import re
from collections.abc import Iterable
from pathlib import Path

import figures
import pandas as pd
from scipy import stats

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs" / "replication.md"
FOLDER = PAGE.with_suffix("")
RESULTS = FOLDER / "results.csv"
HISTORY = FOLDER / "history.csv"

MASTERY = 0.99
GROUPS = [(4, 4), (5, 7), (5, 8), (6, 7), (6, 8), (6, 9)]
# In percent, by (q, order), from the multiples of chance in section 2.1 and from section 2.3.
PAPER = {
    (3, 2): [78.7, 70.0, 62.3, 65.9, 61.9, 55.8],
    (3, 3): [69.3, 64.1, 50.0, 63.6, 57.4, 45.7],
    (4, 2): [77.0, 69.2, 63.5, 65.0, 63.2, 55.5],
    (4, 3): [67.2, 63.0, 56.2, 59.2, 54.5, 38.0],
}

# The rows of the tables, by part.
STARTS = {
    "starts/local_128": "Local, width 128",
    "starts/kaiming_128": "Kaiming, width 128",
    "starts/kaiming_256": "Kaiming, width 256",
    "starts/kaiming_512": "Kaiming, width 512",
}
CONTROLS = [
    f"controls/{variant}"
    for variant in (
        *("untrained", "shuffled", "wording", "padded", "second_order_llama", "second_order_canon"),
        *(f"width_{width}" for width in (32, 64, 96, 128, 192)),
    )
]
MODELS = {
    "hybrid": "GRU hybrid",
    "scan": "scan hybrid",
    "delta": "delta hybrid",
    "llama": "llama",
    "gpt2": "gpt2",
    "canon": "canon",
    "looped": "looped transformer",
    "scratchpad": "canon with a scratchpad",
}
ARCHITECTURES = {f"reasoning/{variant}": name for variant, name in MODELS.items()}
LONGER = {f"longer/{variant}": name for variant, name in MODELS.items()}
ABLATIONS = {
    "reasoning/hybrid": "none",
    "ablations/unbalanced": "no `balanced_answers`",
    "ablations/shared_moves": "no `distinct_moves`",
    "ablations/fixed_roles": "no `any_role`",
    "ablations/one_density": "no `any_density`",
    "ablations/rotary": "rotary positions",
    "ablations/no_convolution": "no convolution",
    "ablations/three_layers": "no last GRU",
}
CLIMB = {
    "reasoning/hybrid": "4",
    "climb/up_to_3": "3",
    "climb/up_to_2": "2",
    "climb/first_order": "1, presence matters",
}
PARTS = [
    "groups",
    "controls/probes",
    *CONTROLS,
    *STARTS,
    *(ARCHITECTURES | LONGER | ABLATIONS | CLIMB),
]


def mean(values: pd.Series) -> str:
    return "-" if values.isna().all() else f"{100 * values.mean():.1f}"


def estimate(values: pd.Series) -> str:
    """The mean in percent and, over several seeds, the arm of its 95% interval."""
    if values.count() < 2:
        return mean(values)
    return f"{mean(values)} ±{100 * values.sem() * stats.t.ppf(0.975, values.count() - 1):.1f}"


def spread(values: pd.Series) -> str:
    """The mean in percent and, if the seeds differ, the worst and the best."""
    ends = [f"{100 * end:.0f}" for end in (values.min(), values.max())]
    return mean(values) + ("" if ends[0] == ends[1] else f" ({'–'.join(ends)})")


def mastered(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[runs["validation"] >= MASTERY]


def mastery(runs: pd.DataFrame) -> str:
    return f"{len(mastered(runs))} of {len(runs)}"


def with_mastered(name: str, runs: pd.DataFrame) -> list[tuple[list[str], pd.DataFrame]]:
    """Each row's first cells and its runs: all seeds, then the mastered ones if those are fewer."""
    rows = [([name, mastery(runs)], runs)]
    if 0 < len(mastered(runs)) < len(runs):
        rows.append((["↳ its mastered seeds", ""], mastered(runs)))
    return rows


def nearest(runs: pd.DataFrame, split: str) -> str:
    """The rule that each seed agrees with most, and how often."""
    rules = runs.groupby(f"nearest_{split}")[f"agreement_{split}"]
    return ", ".join(
        f"`{rule}` {mean(values)}" + (f" ({len(values)})" if len(rules) > 1 else "")
        for rule, values in rules
    )


def markdown(header: str, rows: Iterable[list[str]]) -> str:
    lines = [header.split("|"), ["---"] * len(header.split("|")), *rows]
    return "".join("| " + " | ".join(cells) + " |\n" for cells in lines)


def groups_row(first: list[str], own: pd.DataFrame, paper: list[float]) -> list[str]:
    """Without the paper's figures it pools unlike groups, and so has no intervals."""
    cells = list(first)
    for place, k in enumerate((2, 3)):
        ours = own[f"test_k{k}"]
        cells += [str(paper[place]), estimate(ours)] if paper else ["", mean(ours)]
        cells.append(mean(own[f"shortcut_k{k}"]))
    beats = (own["test_k2"] > own["shortcut_k2"]).sum()
    return [*cells, mean(own["pairs_k2"]), mean(own["as_last_named"]), str(beats)]


def groups_table(runs: pd.DataFrame) -> str:
    rows = [
        groups_row(first, own, [PAPER[q, k][index] for k in (2, 3)])
        for q in (3, 4)
        for index, (n, m) in enumerate(GROUPS)
        for first, own in with_mastered(
            f"({n},{m},{q})",
            runs[runs["setting"] == f"plugin=llama containers={q} characters={n} interactions={m}"],
        )
    ]
    for model in ("llama", "canon"):
        pooled = with_mastered(f"All, `{model}`", runs[runs["setting"].str.contains(model)])
        rows += [groups_row(first, own, []) for first, own in pooled]
    return markdown(
        "(n,m,q)|Mastered|Order 2: paper|ours|shortcut|Order 3: paper|ours|shortcut|Pairs|"
        "Agrees with `last_named`|Seeds above the shortcut",
        rows,
    )


def starts_table(parts: dict[str, pd.DataFrame]) -> str:
    rows = [
        [
            f"{name}, {run['parameters'] / 1e6:.1f}M" if seed == 0 else "",
            str(seed),
            f"{run['steps']:,}",
            *(f"{100 * run[key]:.1f}" for key in ("test_k1", "test_k2", "test_k3", "pairs_k2")),
            f"`{run['nearest_test_k2']}` {100 * run['agreement_test_k2']:.1f}",
            "{}, {}".format(*re.findall(r"\d+", run["head"])),
            f"{100 * run['head_changes']:.0f} ({100 * run['next_head_changes']:.0f})",
            f"{100 * run['test_k1_without_head']:.0f}",
        ]
        for part, name in STARTS.items()
        for seed, run in parts[part].set_index("seed").iterrows()
    ]
    return markdown(
        "Start|Seed|Steps|Order 1|Order 2|Order 3|Pairs|Nearest rule|Layer, head|"
        "Answers it changes (next head)|Order 1 without it",
        rows,
    )


def controls_table(parts: dict[str, pd.DataFrame]) -> str:
    rows = [
        [
            *first,
            *(estimate(own[f"test_k{k}"]) for k in (1, 2, 3)),
            f"{mean(own['shortcut_k2'])}, {mean(own['shortcut_k3'])}",
            mean(own["pairs_k2"]),
            f"{mean(own['as_first_named'])}, {mean(own['as_last_named'])}",
        ]
        for part in CONTROLS
        for first, own in with_mastered(f"`{Path(part).name}`", parts[part])
    ]
    return markdown(
        "Variant|Mastered|Order 1|Order 2|Order 3|Shortcut at 2, 3|Pairs|"
        "Agrees with `first_named`, `last_named`",
        rows,
    )


def probes_table(runs: pd.DataFrame) -> str:
    return markdown(
        "Reads|After first-order training|Untrained",
        (
            [name, *(estimate(runs[f"{kind}_{family}"]) for kind in ("probe", "untrained"))]
            for family, name in (("belief", "A belief"), ("presence", "Who saw whom"))
        ),
    )


def reasoning_table(first: str, names: dict[str, str], parts: dict[str, pd.DataFrame]) -> str:
    splits = [f"{kind}_k{k}" for kind in ("hard", "deep") for k in (4, 6, 7, 8)]
    rows = []
    for part, name in names.items():
        runs = parts[part]
        size = f"{runs['parameters'].iloc[0] / 1e3:.0f}K"
        cells = [spread(runs[split]) for split in splits]
        rows.append([name, size, mastery(runs), mean(runs["validation"]), *cells])
    return markdown(f"{first}|Size|Mastered|Validation|Hard 4|6|7|8|Deep 4|6|7|8", rows)


def climb_table(parts: dict[str, pd.DataFrame]) -> str:
    splits = [*(f"hard_k{k}" for k in (2, 3, 4, 6, 8)), "deep_k4", "whole_deep_k4"]
    rows = []
    for part, name in CLIMB.items():
        runs = parts[part]
        cells = [mean(runs[split]) for split in splits]
        rows.append([name, mastery(runs), *cells, nearest(runs, "deep_k4")])
    return markdown(
        "Trained up to order|Mastered|Hard 2|3|4|6|8|Deep 4|All of `deep_k4`|"
        "Nearest wrong rule there",
        rows,
    )


def by_part(file: Path) -> dict[str, pd.DataFrame]:
    return dict(list(pd.read_csv(file).fillna({"setting": ""}).groupby("part")))


def with_tables(text: str, parts: dict[str, pd.DataFrame]) -> str:
    """The text with new tables under its marks."""
    tables = {
        "groups": groups_table(parts["groups"]),
        "starts": starts_table(parts),
        "controls": controls_table(parts),
        "probes": probes_table(parts["controls/probes"]),
        "architectures": reasoning_table("Model", ARCHITECTURES, parts),
        "longer": reasoning_table("Model", LONGER, parts),
        "ablations": reasoning_table("Change", ABLATIONS, parts),
        "climb": climb_table(parts),
    }
    return re.sub(
        r"(<!-- table (\w+) -->\n)(\|.*\n)*", lambda mark: mark[1] + tables[mark[2]], text
    )


def main() -> None:
    parts, curves = by_part(RESULTS), by_part(HISTORY)
    PAGE.write_text(with_tables(PAGE.read_text(), parts))
    models = {name: parts[part] for part, name in LONGER.items()}
    figures.by_order(models, MASTERY, FOLDER / "orders.svg")
    figures.by_step({STARTS[part]: runs for part, runs in curves.items()}, FOLDER / "kaiming.svg")
