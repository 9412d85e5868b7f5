"""What tomnn 1.6 stored opens whole, and goes on with its own data and arithmetic."""

import json
import shutil
from array import array

import pytest
from harness import (
    BUILD,
    ROOT,
    RUN,
    compare,
    predictions,
    refusal,
    results,
    sample,
    sets,
    tensors,
    tomnn,
    weight_gap,
)

V2 = ROOT / "tests" / "fixtures" / "v2"
TRAINED = ["mixers", "stages", "sequences", "file", "plugins"]
ENV = {"TOMNN_PLUGIN_PATH": str(BUILD / "plugins"), "PATH": "/usr/bin:/bin"}


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(V2, tmp_path / "project")


def resume(project, name, state, *more, command=tomnn):
    return command("run", f"{name}.toml", "--out", f"{state}/{name}", *more, cwd=project, env=ENV)


def assert_same_predictions(then, now):
    files = list(then.glob("predictions/*.jsonl"))
    assert files
    for file in files:
        stored = {row["index"]: row for row in predictions(then, file.stem)}
        scored = predictions(now, file.stem)  # without those that were trained on
        assert scored
        for new in scored:
            old = stored[new["index"]]
            assert (new["id"], new["answer"]) == (old["id"], old["answer"])
            shares = dict(zip(old["choices"] or [""], old["probabilities"], strict=True))
            expected = [shares[choice] for choice in new["choices"] or [""]]
            assert new["probabilities"] == pytest.approx(expected, rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("name", TRAINED)
def test_a_finished_folder_keeps_its_scores_and_its_weights_their_predictions(project, name):
    out = project / "finished" / name
    printed = resume(project, name, "finished")
    assert "which are finished" in printed.stderr
    assert "warning" not in printed.stderr
    assert "An earlier tomnn scored it" in printed.stdout
    assert results(out) == results(V2 / "finished" / name)
    run = max((out / "runs").iterdir())
    tomnn("evaluate", run, "--out", project / "again", env=ENV)
    assert_same_predictions(run, project / "again" / RUN)


@pytest.mark.parametrize("name", TRAINED)
def test_a_half_finished_folder_resumes_to_where_that_release_ended(project, name):
    assert "resuming from step 201" in resume(project, name, "half_finished").stderr
    for run in (V2 / "finished" / name / "runs").iterdir():
        resumed = project / "half_finished" / name / "runs" / run.name
        assert (resumed / "results.json").exists()
        # Processors round differently. With its heads of two numbers, `mixers` makes a difference
        # in the last bit large within 20 steps, so the next test holds it to a single step.
        if name != "mixers":
            assert weight_gap(resumed, run) < 1e-3


def gap_after_one_step(project, name):
    """Resumes from step 200, and compares the weights with those that 1.6 saved at step 201."""
    (checkpoint,) = project.glob(f"half_finished/{name}/runs/*/checkpoint/*201.safetensors")
    run, stored = checkpoint.parent.parent, tensors(checkpoint)
    checkpoint.unlink()
    identity = json.loads((run / "run.json").read_text())
    for part in ("settings", "fingerprint"):
        identity[part]["train.keep_every"] = "201"
    (run / "run.json").write_text(json.dumps(identity))
    said = resume(project, name, "half_finished", *sets("train.keep_every=201")).stderr
    assert "resuming from step 200" in said
    return max(
        abs(now - then)
        for key, data in tensors(run / "kept" / checkpoint.name).items()
        for now, then in zip(array("f", data), array("f", stored[f"weight.{key}"]), strict=True)
    )


def test_a_stack_with_every_mixer_takes_the_step_that_that_release_took(project):
    assert gap_after_one_step(project, "mixers") < 1e-6


def test_the_corrected_slopes_would_take_another_step(project):
    file = project / "half_finished/mixers" / RUN / "vocabulary.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"arithmetic_version": 2}))
    assert gap_after_one_step(project, "mixers") > 1e-4


@pytest.mark.parametrize("name", ["mixers", "sequences"])
def test_a_new_folder_gets_the_corrected_slopes_or_data_and_an_old_one_keeps_its_own(project, name):
    resume(project, name, "new")
    new = project / "new" / name / RUN
    assert json.loads((new / "vocabulary.json").read_text())["arithmetic_version"] == 2
    assert weight_gap(new, V2 / "finished" / name / RUN) > 1e-2
    said = resume(project, name, "finished", *sets("seed=1")).stderr
    assert "An earlier tomnn began this folder" in said
    added = project / "finished" / name / "runs/seed-1"
    assert json.loads((added / "vocabulary.json").read_text())["arithmetic_version"] == 1
    assert {row["seeds"] for row in compare(project / "finished" / name)} == {"2"}


def test_old_weights_keep_their_slopes_in_a_run_that_starts_from_them(project):
    stored = project / "finished/mixers" / RUN
    resume(project, "mixers", "new", *sets(f"train.start_from={stored}", "train.steps=0"))
    assert_same_predictions(stored, project / "new/mixers" / RUN)


def test_a_stored_run_tells_the_stories_that_it_was_given(project):
    run = project / "finished/file" / RUN
    assert [row["id"] for row in sample(run / "resolved.toml", "test_2")] == [
        row["id"] for row in predictions(run, "test_2")
    ]


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        (
            "vocabulary.json",
            '"training_digest":"',
            '"training_digest":"0',
            "its training data differs",
        ),
        (
            "predictions/test.jsonl",
            '"answer":"red"',
            '"answer":"blue"',
            "the questions of test differ",
        ),
        (
            "predictions/test.jsonl",
            '"probabilities":[',
            '"probabilities":[0.123,',
            "other probabilities",
        ),
    ],
)
def test_a_plugin_that_was_rebuilt_for_this_release_must_still_do_the_same(
    project, file, old, new, cause
):
    path = project / "finished/plugins" / RUN / file
    path.write_text(path.read_text().replace(old, new))
    assert cause in resume(project, "plugins", "finished", command=refusal)


def test_a_score_folder_opens_and_an_interrupted_one_goes_on_from_its_answers(project):
    assert compare(project / "finished/score")[0]["value"] == "0.125"
    command = ["score", "score.toml", "--command=sh first.sh", "--out=half_finished/score"]
    assert "9 new, and 7 from the cache" in tomnn(*command, cwd=project, env=ENV).stderr
    assert_same_predictions(V2 / "finished/score" / RUN, project / "half_finished/score" / RUN)
