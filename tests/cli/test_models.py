"""Options of models: those that cannot be honoured, and those that may change at test time."""

import json
import resource

import pytest
from harness import (
    BROKEN,
    QUICKSTART,
    RUN,
    compare,
    manifest,
    plan,
    predictions,
    refusal,
    sets,
    tomnn,
)

STACK = "model.plugin=stack"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["model.plugin=llama"], []),
        (["model.plugin=gpt2"], []),
        ([STACK], []),
        (["model.plugin=lstm", "model.heads=2"], ["heads", "initialization"]),
        (
            [STACK, 'model.mixers=["gru"]', "model.heads=2", "model.position_scheme=alibi"],
            ["heads", "initialization", "position_scheme"],
        ),
        (
            [STACK, "model.negative_eigenvalues=true", "model.state_size=4", "model.positions=9"],
            ["negative_eigenvalues", "positions", "state_size"],
        ),
        (
            [STACK, 'model={mixers=["attention"], position_scheme="none", rotary_base=5}'],
            ["initialization", "rotary_base"],
        ),
    ],
)
def test_an_option_that_has_no_effect_is_named(options, expected):
    warnings = plan(QUICKSTART, *sets(*options))[0]["warnings"]
    named = [line.split()[0] for line in warnings if line.startswith("model.")]
    assert sorted(named) == [f"model.{name}" for name in expected]


def test_a_run_says_and_stores_that_a_model_has_no_local_start(tmp_path):
    common = [f"plugin_path={BROKEN}", "model.initialization=local"]
    for name in ("lstm", "faulty_model", "llama"):
        options = sets(f"model.plugin={name}", *common)
        said = tomnn("run", manifest(tmp_path), "--out", tmp_path / name, *options).stderr
        stored = json.loads((tmp_path / name / RUN / "results.json").read_text())["warnings"]
        for text in (said, "".join(stored)):
            assert text.count('gives the weights of "kaiming_uniform"') == (name != "llama")
        left_out = "tiny.toml:10: model.heads is left out for faulty_model, which has no such"
        assert (left_out in said) == (name == "faulty_model")


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ('model.mixers=["gru","attention","gru"]', "layers = 2 has no room for the 3 mixers"),
        ("model.mixers=[]", "names no mixer"),
        ('model.mixers=["hyena"]', "attention, delta, deltanet, gru, lstm, mamba, scan"),
        ("model.feed_forwards=[]", "names no feed-forward"),
        ("model={prelude=1, coda=1}", "leaves none to loop"),
        ("model={feed_forwards=['experts'], active_experts=9}", "more than model.experts = 8"),
        ("model.heads=5", "try 4 or 8"),
    ],
)
def test_a_stack_that_cannot_be_built_is_refused_before_any_work(option, expected):
    assert expected in refusal("plan", QUICKSTART, *sets(STACK, option))


def test_a_model_far_larger_than_the_memory_is_still_counted():
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (6 << 30, 6 << 30))

    shape = "model={width=8192, layers=80, heads=64, kv_heads=8, feed_forward=28672}"
    (run,) = plan(QUICKSTART, *sets(shape, "vocabulary.size=32000"), preexec_fn=limit)
    assert run["parameters"] == 68_976_648_192  # as published for Llama 2 70B


def test_loops_may_change_at_test_time_and_the_trained_number_is_not_forgotten(tmp_path):
    sweep = "sweep=[{'model.loops'=[1,2]}]"
    tomnn("run", manifest(tmp_path), "--out", tmp_path / "out", *sets(STACK, sweep))
    once, twice = sorted((tmp_path / "out/runs").iterdir())
    for run in (once, twice):
        tomnn("evaluate", run, "--out", tmp_path / "again", *sets("model.loops=2"))
    changed, same = sorted((tmp_path / "again/runs").iterdir(), key=lambda run: "loops" in run.name)
    assert predictions(same, "test_k1") == predictions(twice, "test_k1")
    assert predictions(changed, "test_k1") != predictions(once, "test_k1")
    assert {row["runs"] for row in compare(tmp_path / "again")} == {
        "trained.loops=1",
        "trained.loops=2",
    }
    message = refusal("evaluate", once, *sets("model.dropout=0.5"))
    assert "model.dropout belongs to the training" in message
    assert "model.loops" in message
