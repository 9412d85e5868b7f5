"""The study's stored results, against its manifests and the README."""

import re

import pandas as pd
import pytest
from harness import ROOT, plan

MANIFESTS = ROOT / "experiments" / "replication"
RESULTS = pd.read_csv(ROOT / "docs" / "replication" / "results.csv")


@pytest.mark.parametrize(
    "name", ["controls", "starts", "reasoning", "longer", "ablations", "climb"]
)
def test_each_variant_has_a_line_for_each_of_its_seeds_and_their_size(name):
    sizes = {}
    for run in plan(MANIFESTS / f"{name}.toml"):  # a later stage takes the place of an earlier one
        variant, seed = re.fullmatch(r"(.*?)(?:_stage-\d)?_seed-(\d)", run["name"]).groups()
        sizes[f"{name}/{variant}", int(seed)] = run["parameters"]
    lines = RESULTS.query(f"part.str.startswith('{name}/')")
    stored = {(line.part, line.seed): line.parameters for line in lines.itertuples()}
    assert sizes == pytest.approx(stored, rel=0.05)  # a plan does not see words of earlier stages


def test_the_readmes_findings_have_the_numbers_of_the_results_file():
    readme = " ".join((ROOT / "README.md").read_text().split())
    parts = dict(list(RESULTS.groupby("part")))
    groups, largest = (
        parts["groups"].query("validation >= 0.99"),
        parts["starts/kaiming_512"].iloc[0],
    )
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
