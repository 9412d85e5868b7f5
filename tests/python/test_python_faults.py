"""What a wrong Python plugin is told, and the templates that are right."""

import pytest
from harness import checkpoints, sets
from python_harness import project, refusal, tomnn, variants

FAULTY = 'task.plugin = "faulty.py:Task"\nmodel.plugin = "faulty.py:Model"\n'


def test_each_failure_names_its_plugin_and_its_cause_and_the_other_runs_finish(tmp_path):
    causes = {
        "model.throws": ["'faulty.py:Model'", 'faulty.py", line', "KeyError: 'out of cheese'"],
        "model.exits": ["SystemExit"],
        "model.last_only": ["[rows, length, vocabulary] = [1, 8, "],
        "model.tuple": ["(tuple); expected one tensor"],
        "task.size": ["the size of test is 9.5 (float); expected a whole number"],
        "task.number": ["'faulty.py:Task'", "of train: the answer is 1 (int); expected text"],
        "task.dict": ["(dict); expected a tomnn.Example"],
        "task.lengths": ["2 tokens and 1 targets"],
    }
    faults = [key.split(".") for key in [*causes, "model.routes"]]
    text = FAULTY + variants(**{fault: f"{kind}.fault = '{fault}'" for kind, fault in faults})
    out = tmp_path / "out"
    command = ["run", project(tmp_path, text), "--out", out, *sets("train.checkpoint_every=5")]
    said = tomnn(*command, code=1).stderr
    assert "tomnn/host" not in said
    for key, parts in causes.items():
        error = (out / f"runs/{key.split('.')[1]}_seed-0/error.txt").read_text()
        assert all(part in error for part in parts), error
    assert checkpoints(out / "runs/throws_seed-0")[-1].name == "step-0000000010.safetensors"
    assert (out / "runs/routes_seed-0/results.json").exists()


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("model.fault=future", "it is not causal: "),
        ("model.fault=neighbours", "it reads its neighbours in training"),
        ("model.fault=length", "padding"),
        ("model={plugin='stack', mixers=['faulty.py:Reversed']}", "it is not causal: "),
        ("task.fault=impure", "is not deterministic"),
        ("model.falut=1", "did you mean model.fault?"),
    ],
)
def test_what_would_give_false_scores_is_refused_before_anything_is_written(
    tmp_path, setting, cause
):
    command = ["run", project(tmp_path, FAULTY), "--out", "out", *sets(setting)]
    assert cause in refusal(*command, cwd=tmp_path)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("kind", "name"),
    [("task", "Majority"), ("model", "Net"), ("mixer", "Mixer"), ("evaluator", "Sureness")],
)
def test_a_template_passes_its_checks(tmp_path, kind, name):
    tomnn("new", kind, "fresh.py", cwd=tmp_path)
    assert f"tomnn check fresh.py:{name}\n" in (tmp_path / "fresh.py").read_text()
    assert " passed, 0 failed" in tomnn("check", f"fresh.py:{name}", cwd=tmp_path).stdout
    if kind == "mixer":
        assert "kernel_size = 8" in tomnn("describe", f"fresh.py:{name}", cwd=tmp_path).stdout


def test_mixers_that_share_an_argument_get_their_own_default_or_what_the_manifest_sets(tmp_path):
    stack = "model = { plugin = 'stack', mixers = ['twins.py:Soft', 'twins.py:Hard'] }\n"
    command = ["plan", project(tmp_path, 'task.plugin = "mine.py:Last"\n' + stack)]
    for given, missing in [("model.rank=2", "model.shape"), ("model.shape=round", "model.rank")]:
        assert f"{missing} is missing" in refusal(*command, *sets(given), cwd=tmp_path)
    tomnn(*command, *sets("model.rank=2", "model.shape=round"), cwd=tmp_path)
    assert (tmp_path / "Soft.txt").read_text() == "(1.0, 2, 'round')"
    assert (tmp_path / "Hard.txt").read_text() == "(2.0, 2, 'round')"
