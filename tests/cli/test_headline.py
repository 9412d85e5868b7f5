"""The study's two findings, at the smallest scale that shows them."""

import pytest
from harness import ROOT, accuracy, estimate, tomnn


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    out = tmp_path_factory.mktemp("headline")
    printed = tomnn("run", ROOT / "experiments/second_order.toml", "--out", out).stdout
    return out, printed


def scores(out, stage):
    own = {"stage": str(stage)}
    return (
        accuracy(out, "test_k2", **own),
        estimate(out, "test_k2", "best_shortcut", **own)["value"],
        estimate(out, "test_k2", "both_correct", slice="pair=presence", **own)["value"],
    )


def test_first_order_training_stays_below_the_shortcut_and_fails_the_pairs(study):
    out, printed = study
    model, shortcut, pairs = scores(out, 1)
    assert accuracy(out, "test_k1", stage="1") >= 0.98
    assert 1 / 3 < model < shortcut
    assert pairs < 0.2
    assert printed.count("It does not pass the pairs") == 1


def test_second_order_training_beats_the_shortcut_and_passes_the_pairs(study):
    out, printed = study
    model, shortcut, pairs = scores(out, 2)
    assert shortcut < 0.95 < model
    assert accuracy(out, "hard_k2", stage="2") >= 0.95
    assert pairs >= 0.9
    assert printed.count("It passes the pairs") == 1
    assert printed.count("It beats the best shortcut") == 1
