"""The study's stored results, against its manifests and the docs."""

import json
import re

import pandas as pd
import pytest
from harness import ROOT, plan, tomnn

MANIFESTS = ROOT / "experiments" / "replication"
STORED = ROOT / "docs" / "replication"
PAGE = (ROOT / "docs/replication.md").read_text()
RESULTS = pd.read_csv(STORED / "results.csv")
FINE_TUNED = pd.read_csv(STORED / "pretraining.csv").set_index("variant")
RUNS = {
    name: pd.read_csv(STORED / f"{name}.csv")
    for name in ("recipe", "ten_characters", "ablations", "climb", "architectures")
}


def planned_sizes(name, variants):
    """By variant and seed. A later stage takes the place of an earlier one."""
    return {
        (
            next((one for one in variants if run["name"].startswith(f"{one}_")), run["name"]),
            int(run["name"].rpartition("seed-")[2]),
        ): run["parameters"]
        for run in plan(MANIFESTS / f"{name}.toml")
    }


@pytest.mark.parametrize("name", ["controls", "starts"])
def test_each_variant_has_a_line_for_each_of_its_seeds_and_their_size(name):
    lines = RESULTS.query(f"part.str.startswith('{name}/')")
    stored = {(line.part.split("/")[1], line.seed): line.parameters for line in lines.itertuples()}
    sizes = planned_sizes(name, {variant for variant, _ in stored})
    assert sizes == pytest.approx(stored, rel=0.05)  # a plan does not see words of earlier stages


@pytest.mark.parametrize("name", RUNS)
def test_each_run_of_the_hybrid_has_a_row_that_names_its_version_and_machine(name):
    rows = RUNS[name]
    stored = {(row.variant, row.seed): row.parameters for row in rows.itertuples()}
    planned = planned_sizes(name, set(rows["variant"]))
    # A plan sizes each stage by itself, but a run keeps the shape of its first and adds positions.
    grown = {key: pytest.approx(size, rel=0.08) for key, size in stored.items() if key[0] == "gpt2"}
    assert planned == stored | grown
    assert rows[["version", "commit", "processor"]].notna().all(axis=None)


def test_the_tables_on_the_hybrid_have_the_numbers_of_the_stored_rows():
    for variant, rows in pd.concat(RUNS[name] for name in RUNS if name != "ten_characters").groupby(
        "variant"
    ):
        (line,) = re.findall(rf"^\| `{variant}` \|.*", PAGE, re.MULTILINE)
        assert f"| {(rows['validation_accuracy'] >= 0.99).sum()} of {len(rows)} |" in line
        means = [
            f"{100 * rows[f'accuracy/{split}'].mean():.1f}" for split in ("hard_k8", "deep_k8")
        ]
        assert re.findall(r"([\d.]+) \(", line) == means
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


def test_the_readmes_findings_have_the_numbers_of_the_results_file():
    readme = " ".join((ROOT / "README.md").read_text().split())
    parts = dict(list(RESULTS.groupby("part")))
    groups, largest = (
        parts["groups"].query("validation >= 0.99"),
        parts["starts/kaiming_512"].iloc[0],
    )
    hybrid, lower = RUNS["recipe"], RUNS["climb"].query("variant == 'up_to_3'")
    assert not (groups["test_k2"] > groups["shortcut_k2"]).any()
    rivals = RUNS["architectures"].groupby("variant")["accuracy/hard_k8"].mean()
    assert rivals.drop(["hybrid", "deltanet"]).max() < 0.5
    for claim in (
        f"hybrid scores {rivals['hybrid']:.1%} there, DeltaNet {rivals['deltanet']:.1%}",
        f"first order scores {FINE_TUNED.loc['pretrained', 'accuracy/test_k2']:.0%}",
        f"none of the {len(groups)} runs",
        f"scores {largest['test_k2']:.0%}, and the shortcut {largest['shortcut_k2']:.0%}",
        f"{largest['parameters'] / 1e6:.0f}M parameters",
        f"{hybrid['parameters'].iloc[0] / 1e3:.0f}K parameters",
        f"{hybrid['accuracy/hard_k8'].mean():.1%} on order-8 questions",
        f"{hybrid['accuracy/deep_k8'].mean():.1%} on those where a rival",
        f"{RUNS['ten_characters']['accuracy/hard_k10'].mean():.1%} at order 10",
        f"falls to {lower['accuracy/hard_k8'].mean():.1%}",
    ):
        assert claim in readme
