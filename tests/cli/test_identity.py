"""Which runs belong together in a folder, and what a stored run may be tested on."""

import json
import os
import shutil
import signal

import pytest
from harness import (
    BROKEN,
    FILE_TASK,
    RUN,
    TINY,
    accuracy,
    checkpoints,
    compare,
    contents,
    errands,
    estimate,
    manifest,
    plan,
    refusal,
    results,
    sets,
    start,
    tomnn,
    wait_until,
    write_records,
)

ON_FILES = FILE_TASK.replace('"file"', '"file"\ntrain = "train.jsonl"\ntest = ["test.jsonl"]')


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    tomnn("run", manifest(folder), "--out", folder / "out")
    return folder / "out" / RUN


@pytest.fixture
def project(tmp_path):
    write_records(tmp_path / "project/train.jsonl", errands(range(30)))
    write_records(tmp_path / "project/test.jsonl", errands(range(30, 40)))
    manifest(tmp_path / "project", ON_FILES)
    return tmp_path / "project"


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("train.weight_decay", "0.5"),
        ("model.rotary_base", "500.0"),
        ("task.wording", '"statement"'),
    ],
)
def test_a_key_that_a_stored_run_lacks_means_its_default(trained, tmp_path, key, change):
    out = shutil.copytree(trained.parent.parent, tmp_path / "out")
    stored = json.loads((out / RUN / "run.json").read_text())
    for part in ("settings", "fingerprint", "defaults"):
        del stored[part][key]
    (out / RUN / "run.json").write_text(json.dumps(stored))
    command = ["run", manifest(tmp_path), "--out", out]
    assert f"{key} (was" in refusal(*command, *sets(f"{key}={change}"))
    assert "Skipping 1 of 2" in tomnn(*command, *sets("sweep=[{seed=[0,1]}]")).stderr
    assert {row["seeds"] for row in compare(out)} == {"2"}


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("task.held_out_structures=64", "52 of its 60 structures"),
        ("task.hold_out=shapes", "8 of its 8 structures"),
    ],
)
def test_trained_structures_are_never_scored_as_held_out(trained, setting, expected):
    assert f"the model was trained on {expected}" in refusal("evaluate", trained, *sets(setting))
    assert not (trained / "evaluations").exists()


def test_trained_rows_of_a_file_are_left_out_of_a_test(project, tmp_path):
    tomnn("run", project / "tiny.toml", "--out", project / "out")
    command = ["evaluate", project / "out" / RUN, "--out", tmp_path / "again"]
    assert "trained on 30 of its 30 examples" in refusal(
        *command, *sets(f"task.test={project}/train.jsonl")
    )
    mixed = write_records(tmp_path / "mixed.jsonl", errands(range(25, 45)))
    assert (
        "trained on 5 of its 20 examples, and those are left out"
        in tomnn(*command, *sets(f"task.test={mixed}")).stderr
    )
    assert estimate(tmp_path / "again", "mixed")["count"] == 15


def test_a_split_is_called_seen_only_if_it_was(trained, tmp_path):
    larger = sets("task.characters=6", "task.interactions=9")
    assert (
        "seen_k1 is left out" in tomnn("evaluate", trained, "--out", tmp_path / "a", *larger).stderr
    )
    splits = {row["split"] for row in results(tmp_path / "a", metric="accuracy")}
    assert splits == {"test_k1", "test_k2", "test_k3"}
    tomnn("evaluate", trained, "--out", tmp_path / "b", *sets("task.test_orders=[4]"))
    splits = {row["split"] for row in results(tmp_path / "b", metric="accuracy")}
    assert splits == {"test_k4", "seen_k4"}


@pytest.mark.parametrize("seed", [0, 1])
def test_differently_trained_runs_stay_apart_when_scored_on_one_file(trained, tmp_path, seed):
    other = tmp_path / "other"
    tomnn(
        "run", manifest(tmp_path), "--out", other, *sets("task.train_orders=[1,2]", f"seed={seed}")
    )
    on_file = sets(
        "task.plugin=file", f"task.test={write_records(tmp_path / 'a.jsonl', errands(range(9)))}"
    )
    runs = (trained, other / f"runs/seed-{seed}")
    for number, run in enumerate(runs):
        tomnn("evaluate", run, "--out", tmp_path / str(number), *on_file)
    tomnn("evaluate", runs[0], "--out", tmp_path / "both", *on_file)
    first = contents(tmp_path / "both/runs")
    tomnn("evaluate", runs[1], "--out", tmp_path / "both", *on_file)
    assert first.items() < contents(tmp_path / "both/runs").items()
    for folders in ([tmp_path / "0", tmp_path / "1"], [tmp_path / "both"]):
        rows = compare(*folders)
        assert [row["seeds"] for row in rows] == ["1", "1"]
        assert ["train_orders" in row["runs"] for row in rows] == [True, True]


def test_runs_fail_if_their_file_changes_under_the_sweep(project):
    settings = sets("sweep=[{seed=[0,1,2]}]", "train.steps=1000", "train.checkpoint_every=10")
    process = start("run", project / "tiny.toml", "--out", project / "out", *settings)
    wait_until(lambda: checkpoints(project / "out" / RUN), process)
    os.kill(process.pid, signal.SIGSTOP)  # so that it starts no other run meanwhile
    write_records(project / "train.jsonl", errands(range(100, 130)))
    os.kill(process.pid, signal.SIGCONT)
    said = process.communicate()[1]
    assert process.returncode == 1
    assert "2 of 3 runs failed" in said
    assert "train.jsonl" in (project / "out/runs/seed-2/error.txt").read_text()
    assert {row["seed"] for row in results(project / "out")} == {"0"}


def test_swept_files_of_one_name_get_labels_that_differ_and_an_edit_is_refused(project):
    for folder, first in (("d1", 0), ("d2", 100)):
        write_records(project / folder / "train.jsonl", errands(range(first, first + 30)))
    sweep = '[[sweep]]\n"task.train" = ["d1/train.jsonl", "d2/train.jsonl"]\n'
    command = ["run", manifest(project, ON_FILES + sweep), "--out", project / "out"]
    tomnn(*command)
    assert [row["runs"] for row in compare(project / "out")] == [
        "train=d1/train.jsonl",
        "train=d2/train.jsonl",
    ]
    write_records(project / "d2/train.jsonl", errands(range(200, 230)))
    assert "d2/train.jsonl of task.train has changed" in refusal(*command)


def test_a_project_can_move_with_its_data_plugins_and_results(project, tmp_path):
    (project / "plugins").mkdir()
    shutil.copy(BROKEN / "faulty_evaluator.so", project / "plugins")
    manifest(
        project,
        'plugin_path = ["plugins"]\nevaluators = ["accuracy", "faulty_evaluator"]\n' + ON_FILES,
    )
    tomnn("run", "tiny.toml", cwd=project)
    (tmp_path / "far").mkdir()
    moved = project.rename(tmp_path / "far" / "renamed")
    out = moved / "results/tiny"
    tomnn("evaluate", out / RUN, "--out", tmp_path / "again")
    assert accuracy(tmp_path / "again", "test") == accuracy(out, "test")
    assert "Skipping 1 of 1" in tomnn("run", "tiny.toml", cwd=moved).stderr
    assert plan(out / RUN / "resolved.toml")[0]["splits"] == {"train": 30, "test": 10}


@pytest.mark.parametrize("base", ["llama", "canon"])
def test_in_a_sweep_over_plugins_an_option_is_for_those_that_have_it(tmp_path, base):
    text = (
        TINY.replace('"llama"', f'"{base}"\nreach = 2')
        + '[[sweep]]\n"model.plugin" = ["llama", "canon"]\n'
    )
    file = manifest(tmp_path, text)
    (llama, canon), (same, wider) = (
        [run["parameters"] for run in plan(file, *more)] for more in ([], sets("model.reach=5"))
    )
    assert llama == same
    assert canon < wider
    assert "unknown key model.raech" in refusal("plan", file, *sets("model.raech=5"))
