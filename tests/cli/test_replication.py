"""The study's stored results, against its manifests and the docs."""

import json
import re
from unittest.mock import ANY

import pandas as pd
import pytest
from harness import ROOT, plan, tomnn

MANIFESTS = ROOT / "experiments" / "replication"
STORED = ROOT / "docs" / "replication"
PAGE = (ROOT / "docs/replication.md").read_text()
RUNS = {file.stem: pd.read_csv(file) for file in STORED.glob("*.csv")}
FINE_TUNED = RUNS["pretraining"].set_index("variant")


def planned_sizes(name, variants):
    """By variant and seed. A later stage takes the place of an earlier one."""
    return {
        (
            next((one for one in variants if run["name"].startswith(f"{one}_")), run["name"]),
            int(run["name"].rpartition("seed-")[2]),
        ): run["parameters"]
        for run in plan(MANIFESTS / f"{name}.toml")
    }


def cells(label):
    """The cells after the first, in the page's one row that begins with the label."""
    (line,) = re.findall(rf"^\| {re.escape(label)} \| (.*) \|$", PAGE, re.MULTILINE)
    return [cell.partition(" ±")[0] for cell in line.split(" | ")]


def means(rows, *columns):
    return [f"{100 * rows[column].mean():.1f}" for column in columns]


def mastered(rows):
    return f"{(rows['validation_accuracy'] >= 0.99).sum()} of {len(rows)}"


def group_of(setting):
    sizes = dict(re.findall(r"(\w+)=(\d+)", setting))
    return "({characters},{interactions},{containers})".format(**sizes)


def test_the_table_on_groups_has_the_numbers_of_the_stored_rows():
    groups = RUNS["groups"].groupby(RUNS["groups"]["setting"].map(group_of))
    assert len(groups) == 12
    for group, rows in groups:
        llama, canon = (rows[rows["variant"] == name] for name in ("llama", "canon"))
        assert list(llama["seed"]) == list(canon["seed"]) == [0, 1, 2]
        expected = means(llama, "accuracy/test_k1")
        for split in ("test_k2", "test_k3"):
            expected += [ANY, *means(llama, f"accuracy/{split}")]  # the first is the paper's
            expected += means(canon, f"accuracy/{split}", f"best_shortcut/{split}")
            assert (rows[f"best_shortcut/{split}"] - rows[f"accuracy/{split}"]).min() >= 0.2
        assert cells(group) == expected


def test_the_tables_on_widths_and_controls_have_the_numbers_of_the_stored_rows():
    groups = RUNS["groups"].query("variant == 'llama'")
    table = {"128": groups[groups["setting"].map(group_of) == "(4,4,3)"]}
    for variant, rows in RUNS["widths"].groupby("variant"):
        table[variant.removeprefix("width_")] = rows
    for variant, rows in RUNS["controls"].groupby("variant"):
        table[f"`{variant}`"] = rows
    scores = [f"accuracy/test_k{order}" for order in (1, 2, 3)] + ["presence_pairs/test_k2"]
    for label, rows in table.items():
        assert cells(label)[-6:-1] == [mastered(rows), *means(rows, *scores)]


def test_the_table_on_story_world_has_the_numbers_of_the_stored_rows():
    scores = [f"accuracy/{split}" for split in ("test_k1", "hard_k4", "hard_k8")]
    for variant, rows in RUNS["story_world"].groupby("variant"):
        assert cells(f"`{variant}`")[1:] == means(rows, "validation_accuracy", *scores)


# A group has the variant and seed of eleven others, and pretraining.toml needs a download.
@pytest.mark.parametrize("name", sorted(RUNS.keys() - {"groups", "pretraining"}))
def test_each_planned_run_has_a_row_that_names_its_version_and_machine(name):
    rows = RUNS[name]
    stored = {(row.variant, row.seed): row.parameters for row in rows.itertuples()}
    planned = planned_sizes(name, set(rows["variant"]))
    # A plan sizes each stage by itself, but a run keeps the shape of its first and adds positions.
    grown = {key: pytest.approx(size, rel=0.08) for key, size in stored.items() if key[0] == "gpt2"}
    assert planned == stored | grown
    assert rows[["version", "commit", "processor"]].notna().all(axis=None)


def test_the_tables_on_the_hybrid_have_the_numbers_of_the_stored_rows():
    runs = pd.concat(RUNS[name] for name in ("recipe", "ablations", "climb", "architectures"))
    for variant, rows in runs.groupby("variant"):
        (line,) = re.findall(rf"^\| `{variant}` \|.*", PAGE, re.MULTILINE)
        assert f"| {mastered(rows)} |" in line
        scores = means(rows, "accuracy/hard_k8", "accuracy/deep_k8")
        assert re.findall(r"([\d.]+) \(", line) == scores
    lines = re.findall(r"^\| (8|10) \| `(\w+)` \| (\S+) .*?\| (\S+) \|", PAGE, re.MULTILINE)
    assert len(lines) == 6
    for characters, split, mean, worst in lines:
        scores = (
            100 * RUNS["recipe" if characters == "8" else "ten_characters"][f"accuracy/{split}"]
        )
        assert (mean, worst) == (f"{scores.mean():.1f}", f"{scores.min():.1f}")


def test_the_table_on_fine_tuning_has_the_numbers_of_the_stored_rows():
    for variant, row in FINE_TUNED.iterrows():
        (line,) = re.findall(rf"^\| {variant.title()} \|.*", PAGE, re.MULTILINE)
        scores = [f"{100 * row[f'accuracy/test_k{order}']:.1f}" for order in (1, 2, 3)]
        assert re.findall(r"\| ([\d.]+)", line)[:3] == scores


def test_the_move_after_the_last_entry_scores_what_the_page_says():
    command = ["sample", MANIFESTS / "recipe.toml", "--split", "hard_k8", "--count=1536", "--json"]
    questions = [json.loads(line) for line in tomnn(*command).stdout.splitlines()]
    right = 0
    for question in questions:
        moves = re.findall(r"entered the room\. \w+ moved the \w+ to (\w+)", question["context"])
        assert question["answer"] in moves
        right += question["answer"] == moves[-1]
    assert f"right on {right / len(questions):.0%} of `hard_k8`" in PAGE


def test_the_readmes_findings_have_the_numbers_of_the_stored_rows():
    readme = " ".join((ROOT / "README.md").read_text().split())
    groups = RUNS["groups"].query("validation_accuracy >= 0.99")
    largest = RUNS["widths"].query("variant == 'width_512'").mean(numeric_only=True)
    hybrid, lower = RUNS["recipe"], RUNS["climb"].query("variant == 'up_to_3'")
    assert not (groups["accuracy/test_k2"] > groups["best_shortcut/test_k2"]).any()
    rivals = RUNS["architectures"].groupby("variant")["accuracy/hard_k8"].mean()
    assert rivals.drop(["hybrid", "deltanet"]).max() < 0.5
    for claim in (
        f"hybrid scores {rivals['hybrid']:.1%} there, DeltaNet {rivals['deltanet']:.1%}",
        f"first order scores {FINE_TUNED.loc['pretrained', 'accuracy/test_k2']:.0%}",
        f"none of the {len(groups)} runs",
        f"smallest scores {largest['accuracy/test_k2']:.0%}",
        f"and the shortcut {largest['best_shortcut/test_k2']:.0%}",
        f"{largest['parameters'] / 1e6:.0f}M parameters",
        f"{hybrid['parameters'].iloc[0] / 1e3:.0f}K parameters",
        f"{hybrid['accuracy/hard_k8'].mean():.1%} on order-8 questions",
        f"{hybrid['accuracy/deep_k8'].mean():.1%} on those where a rival",
        f"{RUNS['ten_characters']['accuracy/hard_k10'].mean():.1%} at order 10",
        f"falls to {lower['accuracy/hard_k8'].mean():.1%}",
    ):
        assert claim in readme
