"""Following a run through its training: history, kept checkpoints, status and a live report."""

import json
import shutil
import signal

import pytest
from harness import (
    RUN,
    TINY,
    WITH_SVG,
    checkpoints,
    compare,
    differing,
    json_lines,
    manifest,
    refusal,
    results,
    rows_in,
    sets,
    start,
    tomnn,
    wait_until,
)

EVALUATORS = 'evaluators=["accuracy", "shortcuts", {plugin="probe", scenes=8}]'
PLAIN = sets("model.plugin=stack", "model.dropout=0.1", "train.validate_every=5", EVALUATORS)
FOLLOWED = [*PLAIN, *sets("evaluation.every=7", "train.keep_every=7")]


def history(folder):
    return rows_in(folder / "history.csv")


def at_step(folder, step):
    return [row for row in history(folder) if row.pop("step") == str(step)]


def status(folder):
    return json.loads(tomnn("status", folder, "--json").stdout)


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("followed")
    tomnn("run", manifest(folder), "--out", folder / "out", *FOLLOWED)
    return folder / "out"


def test_looking_changes_no_weight_no_curve_and_no_result(followed, tmp_path):
    tomnn("run", manifest(tmp_path), "--out", tmp_path / "out", *PLAIN, env=WITH_SVG)
    for name in ("model.safetensors", "metrics.jsonl"):
        assert (tmp_path / "out" / RUN / name).read_bytes() == (followed / RUN / name).read_bytes()
    assert results(tmp_path / "out") == results(followed)
    assert not (tmp_path / "out/history.csv").exists()
    assert not (tmp_path / "out/figures/history.svg").exists()


def test_the_history_has_each_step_and_ends_with_the_results(followed, tmp_path):
    followed = shutil.copytree(followed, tmp_path / "out")
    tomnn("report", followed, env=WITH_SVG)
    assert sorted({int(row["step"]) for row in history(followed)}) == [7, 14, 20]
    assert at_step(followed, 20) == results(followed)
    for name in ("history", "agreement_history"):
        assert "test_k3" in (followed / "figures" / f"{name}.svg").read_text()


def test_a_kept_checkpoint_scores_as_the_history_says(followed, tmp_path):
    tomnn("evaluate", followed / RUN, "--step=14", "--out", tmp_path / "a")
    assert results(tmp_path / "a") == at_step(followed, 14) != at_step(followed, 7)
    file = followed / RUN / "kept/step-0000000007.safetensors"
    assert "were not validated" in tomnn("evaluate", file, "--out", tmp_path / "a").stdout
    assert {row["runs"] for row in compare(tmp_path / "a")} == {"trained.step=14", "trained.step=7"}
    question = ["--context=Bob", "--prompt=is in", "--json"]
    final = tomnn("ask", followed / RUN, *question).stdout
    assert tomnn("ask", checkpoints(followed / RUN)[0], *question).stdout == final
    assert tomnn("ask", file, *question).stdout != final
    assert "it has 7, 14, 20" in refusal("ask", followed / RUN, "--step=8", *question)


def test_a_lost_history_is_rebuilt(followed, tmp_path):
    out = shutil.copytree(followed, tmp_path / "out")
    (out / RUN / "history.jsonl").write_text('{"step":7,"met')
    assert "history.jsonl is damaged" in refusal("report", out)
    assert "history.jsonl" in tomnn("run", manifest(tmp_path), "--out", out, *FOLLOWED).stderr
    assert differing(out, followed) == []


def test_status_and_the_report_follow_a_live_sweep(tmp_path):
    text = TINY + 'every = 5\n[[sweep]]\n"train.steps" = [20, 21, 1000000, 22]\n'
    text += '"train.learning_rate" = [1e-3, 1e30, 1e-3, 1e-3]\n'
    out = tmp_path / "out"
    process = start("run", manifest(tmp_path, text), "--out", out)
    try:
        wait_until(lambda: any(out.glob("runs/*steps-1000000*/progress.json")), process)
        wait_until(lambda: status(out)["runs"][2]["step"] > 5, process)
        now = status(out)
        assert [run["state"] for run in now["runs"]] == ["finished", "failed", "running", "queued"]
        assert now["in_use"]
        assert now["runs"][2]["steps"] == 1000000
        assert now["runs"][2]["seconds_left"] > 100
        assert "NaN" in now["runs"][1]["error"]
        tomnn("report", out)
        assert "3 of 4 runs have no results" in (out / "report.html").read_text()
        assert {row["train.steps"] for row in history(out)} == {"20", "1000000"}
    finally:
        process.send_signal(signal.SIGKILL)
        process.communicate()
    printed = tomnn("status", out).stdout
    assert "1 finished, 0 running, 2 queued, 1 failed. Nothing is working" in printed
    assert "not an output folder" in refusal("status", tmp_path)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swept")
    sweep = (
        'sweep=[{"train.learning_rate"=[1e-6, 0.03], "train.warmup_steps"=[1, 2]}, {seed=[0, 1]}]'
    )
    options = sets(sweep, "train.steps=40", "train.validate_every=5", "evaluation.mastery=0.1")
    tomnn(
        "run",
        manifest(folder),
        "--out",
        folder / "out",
        *options,
        *sets("train.validation_questions=64"),
    )
    return folder / "out"


def test_validation_and_steps_to_mastery_are_those_of_the_curve(swept):
    for run in (swept / "runs").iterdir():
        points = json_lines((run / "metrics.jsonl").read_text())
        rows = {
            row["metric"]: row["value"]
            for row in results(swept, run=run.name, evaluator="training")
        }
        assert float(rows["validation_accuracy"]) == points[-1]["validation_accuracy"]
        steps = (point["step"] for point in points if point["validation_accuracy"] >= 0.1)
        assert rows["steps_to_mastery"] == str(next(steps, ""))
    assert "validation  steps to mastery" in tomnn("compare", swept).stdout


def test_best_follows_validation_even_where_the_tests_say_otherwise(swept, tmp_path):
    out = shutil.copytree(swept, tmp_path / "out")
    for file in out.glob("runs/*/results.json"):
        stored = json.loads(file.read_text())
        slow = "warmup_steps-1" in file.parent.name
        stored["training"]["validation_accuracy"] = 0.9 if slow else 0.8
        for row in stored["metrics"]:
            row[4] = 0.0 if slow else 1.0
        file.write_text(json.dumps(stored))
    kept = {(row["runs"], row["seeds"]) for row in compare(out, "--best=train.learning_rate")}
    assert kept == {("learning_rate=1e-06 warmup_steps=1", "2")}
    assert "train.learning_rate" in refusal("compare", out, "--best=learning_rate")


def test_evaluate_takes_a_whole_sweep(swept, tmp_path):
    tomnn("evaluate", swept, "--out", tmp_path, *sets("task.test_orders=[2,4]"))
    wanted = {"split": "test_k2", "metric": "accuracy", "slice": "all"}
    assert results(tmp_path, **wanted) == results(swept, **wanted)
    assert len(results(tmp_path, **wanted | {"split": "test_k4"})) == 4
