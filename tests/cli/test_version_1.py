"""What was written for version 1, or stored by it, must work in every later release."""

import json
import shutil

import pytest
from harness import (
    ROOT,
    RUN,
    accuracy,
    checkpoints,
    compare,
    plan,
    predictions,
    refusal,
    results,
    sets,
    tomnn,
    weight_gap,
)

V1 = ROOT / "tests" / "fixtures" / "v1"


def test_its_manifests_still_resolve():
    assert len(plan(V1 / "manifests/every_key.toml")) == 1
    assert len(plan(V1 / "manifests/sweep.toml")) == 8


def test_a_finished_run_opens_whole(tmp_path):
    out = shutil.copytree(V1 / "finished", tmp_path / "out")
    stored = results(out)
    assert "Skipping 1 of 1" in tomnn("run", V1 / "manifests/tiny.toml", "--out", out).stderr
    assert results(out) == stored
    assert "test_k2" in tomnn("compare", out).stdout
    tomnn("export", out / RUN, "--out", tmp_path / "exported")
    tomnn("evaluate", out / RUN, "--out", tmp_path / "again")
    assert accuracy(tmp_path / "again", "test_k2") == accuracy(out, "test_k2")


@pytest.mark.parametrize("model", ["llama", "canon", "gpt2"])
def test_its_models_give_the_predictions_that_they_gave(tmp_path, model):
    stored = V1.with_name("v1_models") / model
    tomnn("evaluate", stored, "--out", tmp_path)
    then, now = predictions(stored, "test_k2"), predictions(tmp_path / RUN, "test_k2")
    assert len({question["prediction"] for question in then}) > 2
    for old, new in zip(then, now, strict=True):
        assert (new["id"], new["prediction"]) == (old["id"], old["prediction"])
        assert new["probabilities"] == pytest.approx(old["probabilities"], rel=1e-4)


def test_a_half_finished_run_resumes_to_where_version_1_ended(tmp_path):
    out = shutil.copytree(V1 / "half_finished", tmp_path / "out")
    assert "resuming from step" in tomnn("run", V1 / "manifests/tiny.toml", "--out", out).stderr
    assert weight_gap(out / RUN, V1 / "finished" / RUN) < 1e-4  # processors round differently
    assert len(checkpoints(out / RUN)) == 1


@pytest.mark.parametrize("name", ["tomnn.json", f"{RUN}/run.json"])
def test_a_newer_format_is_refused_by_name(tmp_path, name):
    out = shutil.copytree(V1 / "finished", tmp_path / "out")
    (out / name).write_text(json.dumps(json.loads((out / name).read_text()) | {"format": 99}))
    for command in (
        ["run", V1 / "manifests/tiny.toml", "--out", out],
        ["compare", out],
        ["report", out],
    ):
        assert f"{name} is of format version 99" in refusal(*command)


def test_a_half_finished_run_lacks_todays_options_and_holds_them_at_their_defaults(tmp_path):
    out = shutil.copytree(V1 / "half_finished", tmp_path / "out")
    command = ["run", V1 / "manifests/tiny.toml", "--out", out]
    assert "deep_questions" not in (out / RUN / "run.json").read_text()
    assert "task.deep_questions (was 0, now 4)" in refusal(*command, *sets("task.deep_questions=4"))
    tomnn(*command, *sets("sweep=[{seed=[0,1]}]", "evaluation.mastery=0"))
    assert {row["seeds"] for row in compare(out)} == {"2"}


@pytest.mark.parametrize("task", ["file", "recall"])
def test_a_corrected_task_keeps_the_data_of_a_run_that_has_begun_and_moved(tmp_path, task):
    project = shutil.copytree(V1.with_name("v1_tasks"), tmp_path / "project")
    said = tomnn("run", project / f"{task}.toml", "--out", project / task).stderr
    assert "resuming from step 401" in said
    assert weight_gap(project / task / RUN, project / f"{task}_finished") < 1e-5
    tomnn("evaluate", project / task / RUN, "--out", tmp_path / "again")
    assert results(tmp_path / "again") == results(project / task)


def test_a_new_run_of_recall_gets_the_corrected_data(tmp_path):
    project = V1.with_name("v1_tasks")
    tomnn("run", project / "recall.toml", "--out", tmp_path)
    assert weight_gap(tmp_path / RUN, project / "recall_finished") > 1e-4
