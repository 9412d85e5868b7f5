"""The way from runs to the results file, and from that to the page."""

import re
import sys

import pandas as pd
import pytest
from harness import ROOT, TINY, accuracy, compare, manifest, plan, results, sets, tomnn

sys.path.append(str(ROOT / "experiments" / "replication"))
import page
import study

STAGED_SWEEP = """
[[stages]]
"train.steps" = 3
[[stages]]
[[sweep]]
seed = [0, 1, 2]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    file = manifest(folder, TINY + STAGED_SWEEP)
    settings = sets('evaluators=["accuracy", "shortcuts"]', "evaluation.every=10")
    tomnn("run", file, "--out", folder / "out", *settings)
    return folder / "out"


def test_the_page_has_the_numbers_of_the_results_file():
    parts = page.by_part(page.RESULTS)
    assert parts.keys() == set(page.PARTS)
    text = page.PAGE.read_text()
    assert page.with_tables(text, parts) == text
    parts["reasoning/hybrid"]["hard_k8"] /= 2
    assert page.with_tables(text, parts) != text


@pytest.mark.parametrize(
    "name", ["controls", "starts", "reasoning", "longer", "ablations", "climb"]
)
def test_each_variant_has_a_line_for_each_of_its_seeds_and_their_size(name):
    sizes = {}
    for run in plan(study.HERE / f"{name}.toml"):  # a later stage takes the place of an earlier one
        variant, seed = re.fullmatch(r"(.*?)(?:_stage-\d)?_seed-(\d)", run["name"]).groups()
        sizes[f"{name}/{variant}", int(seed)] = run["parameters"]
    lines = pd.read_csv(page.RESULTS).query(f"part.str.startswith('{name}/')")
    stored = {(line.part, line.seed): line.parameters for line in lines.itertuples()}
    assert sizes == pytest.approx(stored, rel=0.05)  # a plan does not see words of earlier stages


def test_the_readmes_findings_have_the_numbers_of_the_results_file():
    readme = " ".join((ROOT / "README.md").read_text().split())
    parts = page.by_part(page.RESULTS)
    groups, largest = page.mastered(parts["groups"]), parts["starts/kaiming_512"].iloc[0]
    hybrid = parts["reasoning/hybrid"]
    assert not (groups["test_k2"] > groups["shortcut_k2"]).any()
    for claim in (
        f"none of the {len(groups)} runs",
        f"scores {largest['test_k2']:.0%}, and the shortcut {largest['shortcut_k2']:.0%}",
        f"{largest['parameters'] / 1e6:.0f}M parameters",
        f"{hybrid['parameters'].iloc[0] / 1e3:.0f}K parameters",
        f"{hybrid['hard_k6'].mean():.0%} at order 6 and {hybrid['hard_k8'].mean():.0%} at order 8",
        f"{hybrid['deep_k8'].min():.0%} to {hybrid['deep_k8'].max():.0%} over five seeds",
        f"the hybrid then scores {parts['longer/hybrid']['hard_k8'].mean():.1%}",
        f"short convolutions scores {parts['longer/canon']['hard_k8'].mean():.1%}",
    ):
        assert claim in readme


def test_a_line_has_the_last_stage_of_its_seed(folder):
    lines = study.results("tiny", folder)
    assert list(lines["seed"]) == [0, 1, 2]
    for line in lines.itertuples():
        run = f"stage-2_seed-{line.seed}"
        assert line.steps == 23
        assert line.test_k2 == pytest.approx(accuracy(folder, "test_k2", run=run))
        rules = results(folder, run=run, split="test_k2", metric="agreement")
        best = max(rules, key=lambda row: float(row["value"]))
        assert f"rule={line.nearest_test_k2}" == best["slice"]


def test_a_history_goes_on_counting_through_the_stages(folder):
    curves = study.history("tiny", folder)
    for line in study.results("tiny", folder).itertuples():
        curve = curves[curves["seed"] == line.seed]
        assert list(curve["step"]) == [3, 13, 23]
        assert curve["test_k2"].iloc[-1] == line.test_k2


def test_heads_are_removed_from_each_last_stage(folder, monkeypatch):
    monkeypatch.setitem(page.STARTS, "tiny", "Tiny")
    study.remove_heads(folder)
    for line in study.results("tiny", folder).itertuples():
        removals = folder / "heads" / f"stage-2_seed-{line.seed}"
        rows = results(removals, split="test_k2", metric="answers_changed")
        changes = {row["slice"]: float(row["value"]) for row in rows}
        assert changes[line.head] == max(changes.values()) == pytest.approx(line.head_changes)
    assert not list(folder.glob("heads/stage-1*"))


def test_its_intervals_are_those_of_compare(folder):
    row = [row for row in compare(folder) if row["split"] == "test_k2"][-1]
    value, high = 100 * float(row["value"]), 100 * float(row["high"])
    assert high > value
    ours = page.estimate(study.results("tiny", folder)["test_k2"])
    assert ours == f"{value:.1f} ±{high - value:.1f}"


def test_a_part_replaces_its_own_lines_only(tmp_path):
    file = tmp_path / "results.csv"
    for part, steps in (("groups", 1), ("controls/probes", 2), ("groups", 3)):
        study.replace(file, part, pd.DataFrame([{"part": part, "steps": steps}]))
    assert file.read_text() == "part,steps\ncontrols/probes,2\ngroups,3\n"
