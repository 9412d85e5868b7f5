"""Mixtures of tasks, and that they resume exactly with each optimiser and schedule."""

import signal

import pytest
from harness import (
    RUN,
    TINY,
    accuracy,
    checkpoints,
    differing,
    errands,
    json_lines,
    manifest,
    plan,
    predictions,
    refusal,
    results,
    sample,
    sets,
    start,
    tomnn,
    wait_until,
    weight_gap,
    write_records,
)

MIXTURE = """
[[tasks]]
name = "lookup"
plugin = "recall"
weight = 2

[[tasks]]
plugin = "formal"
train_length = 12
test_lengths = [16]

""" + TINY[TINY.index("[model]") :]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixture")
    tomnn("run", manifest(folder, MIXTURE), "--out", folder / "out")
    return folder / "out"


def test_each_task_has_its_own_scores_on_the_questions_that_it_has_alone(out, tmp_path):
    splits = {row["split"] for row in results(out, evaluator="accuracy")}
    assert splits == {"lookup-test_p4", "lookup-test_p8", "formal-test_l16"}
    alone = manifest(tmp_path, '[task]\nplugin = "recall"')
    mixed = sample(out.parent / "tiny.toml", "lookup-test_p8", "--count=32")
    assert [row["context"] for row in mixed] == [
        row["context"] for row in sample(alone, "test_p8", "--count=32")
    ]
    last = json_lines((out / RUN / "metrics.jsonl").read_text())[-1]
    own = [value for name, value in last.items() if name.startswith("validation_accuracy/")]
    assert len(own) == 2
    assert last["validation_accuracy"] == pytest.approx(sum(own) / 2)


def test_a_stored_mixture_is_scored_and_run_again(out, tmp_path):
    tomnn(
        "evaluate", out, "--out", tmp_path / "longer", *sets("tasks.formal.test_lengths=[16, 30]")
    )
    assert accuracy(tmp_path / "longer", "formal-test_l16") == accuracy(out, "formal-test_l16")
    assert len(predictions(next(tmp_path.glob("longer/runs/*")), "formal-test_l30")) == 32
    tomnn("run", out / RUN / "resolved.toml", "--out", tmp_path / "again")
    assert weight_gap(out / RUN, tmp_path / "again" / RUN) == 0


def test_weights_divide_a_step_and_a_weight_of_0_only_tests(out, tmp_path):
    sweep = sets("sweep=[{'tasks.formal.weight'=[0, 1, 7]}]")
    tomnn("run", out.parent / "tiny.toml", "--out", tmp_path, *sweep)
    none, same, most = sorted(tmp_path.glob("runs/*"))
    assert weight_gap(same, out / RUN) == 0 < weight_gap(most, same)
    assert "formal" not in (none / "metrics.jsonl").read_text()
    assert len(predictions(none, "formal-test_l16")) == 32
    one, seven = (run["flops"] for run in plan(out.parent / "tiny.toml", *sweep)[1:])
    assert seven < one  # its strings are the shorter


def test_what_one_task_trains_on_is_no_test_of_another(tmp_path):
    files = {"first": range(40), "second": range(100, 140), "test": range(30, 60)}
    for name, numbers in files.items():
        write_records(tmp_path / f"{name}.jsonl", errands(numbers))
    tasks = (
        "tasks=[{name='a', plugin='file', train='first.jsonl'}, "
        "{name='b', plugin='file', train='second.jsonl', test=['test.jsonl']}]"
    )
    tomnn("run", manifest(tmp_path, MIXTURE), "--out", "out", *sets(tasks), cwd=tmp_path)
    assert len(predictions(tmp_path / "out" / RUN, "b-test")) == 20


@pytest.mark.parametrize(("optimizer", "schedule"), [("muon", "wsd"), ("adamw", "linear")])
def test_resume_is_exact(out, tmp_path, optimizer, schedule):
    train = (
        f"train={{optimizer='{optimizer}', schedule='{schedule}', steps=200, checkpoint_every=7}}"
    )
    command = ["run", out.parent / "tiny.toml", *sets(train), "--out"]
    tomnn(*command, tmp_path / "whole")
    process = start(*command, tmp_path / "resumed")
    wait_until(lambda: checkpoints(tmp_path / "resumed" / RUN), process)
    process.send_signal(signal.SIGTERM)
    process.communicate()
    assert "resuming" in tomnn(*command, tmp_path / "resumed", "--threads=2").stderr
    assert differing(tmp_path / "whole", tmp_path / "resumed") == []


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("tasks=['recall', 'recall']", "give each a name of its own"),
        ("tasks.formal.weight=0.001", "leaves no question of a step for formal-train"),
        ("tasks.lookup.pair=3", "tasks.lookup.pairs"),
        ("tasks={lookup.weight=0, formal.weight=0}", "no training split"),
    ],
)
def test_a_bad_mixture_is_refused(out, tmp_path, setting, message):
    assert message in refusal("run", out.parent / "tiny.toml", *sets(setting), cwd=tmp_path)
