"""Runs that start from other runs' weights."""

import json
import random
import shutil
import signal
import time

import pytest
from harness import (
    RUN,
    TINY,
    differing,
    json_lines,
    kill_and_wait_for_its_workers,
    manifest,
    plan,
    refusal,
    results,
    sample,
    sets,
    start,
    tensors,
    tomnn,
)

STAGES = """every = 8
[[stages]]
"train.steps" = 30
[[stages]]
"task.train_orders" = [1, 2]
"task.distractor_probability" = 0.5
[[sweep]]
seed = [0, 1]
"""
CURRICULUM = (
    TINY.replace("steps = 20", "steps = 40\ncheckpoint_every = 3\nkeep_every = 10") + STAGES
)


def tokens(run):
    return json.loads((run / "vocabulary.json").read_text())["tokens"]


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("staged")
    tomnn("run", manifest(folder, CURRICULUM), "--out", folder / "out", "--jobs=2")
    return folder / "out"


def test_each_stage_is_a_run_with_its_own_overrides_and_repeats_from_its_resolved_form(
    staged, tmp_path
):
    runs = plan(manifest(tmp_path, CURRICULUM))
    assert [(run["name"], run["steps"]) for run in runs[:2]] == [
        ("stage-1_seed-0", 30),
        ("stage-2_seed-0", 40),
    ]
    assert {(row["stage"], row["seed"]) for row in results(staged)} == {
        (a, b) for a in "12" for b in "01"
    }
    second = staged / "runs/stage-2_seed-1"
    said = tomnn("run", second / "resolved.toml", "--out", tmp_path / "again").stderr
    assert "starting from the weights of stage-1_seed-1, after 30 steps" in said
    assert "left out" not in said
    again = tmp_path / "again/runs/seed-1"
    assert tensors(again / "model.safetensors") == tensors(second / "model.safetensors")


def test_a_sweep_of_stages_killed_at_random_moments_ends_with_the_same_bytes(staged, tmp_path):
    command = ["run", manifest(tmp_path, CURRICULUM), "--out", tmp_path / "out"]
    chance = random.Random(1)

    def progress():
        return sorted((tmp_path / "out").glob("runs/*/checkpoint/step-*"))

    kills, hit = 0, set()
    while not (tmp_path / "out/report.html").exists():
        before = progress()
        process = start(*command, "--jobs=2", process_group=0)
        while process.poll() is None and progress() == before:
            time.sleep(0.001)
        time.sleep(chance.uniform(0, 0.04))
        kill_and_wait_for_its_workers(process)
        assert process.returncode in (0, -signal.SIGKILL)
        kills += process.returncode != 0
        hit |= {
            file.parent.parent.name[:7]
            for file in progress()
            if not (file.parent.parent / "results.json").exists()
        }
    tomnn(*command)
    assert kills >= 2
    assert hit == {"stage-1", "stage-2"}
    assert differing(tmp_path / "out", staged) == []


def test_parts_keep_stages_together_and_a_later_stage_can_be_added(staged, tmp_path):
    out = shutil.copytree(staged, tmp_path / "out")
    longer = manifest(tmp_path, CURRICULUM + '[[stages]]\n"train.steps" = 2\n')
    said = tomnn("run", longer, "--out", out, "--part=1/2").stderr
    assert "Skipping 2 of 3 runs" in said
    assert "stage-2_seed-1, after 70 steps" in said
    assert not (out / "runs/stage-3_seed-0/results.json").exists()
    changed = manifest(tmp_path, CURRICULUM.replace("= 30", "= 31"))
    assert "train.steps (was 30, now 31)" in refusal("run", changed, "--out", out)


def test_a_failed_stage_fails_those_after_it(tmp_path):
    text = CURRICULUM.replace('"train.steps" = 30', '"train.learning_rate" = 1e30')
    said = tomnn("run", manifest(tmp_path, text), *sets("seed=0"), cwd=tmp_path, code=1).stderr
    assert "the stage before it, stage-1_seed-0, has failed" in said


@pytest.mark.parametrize("model", ["llama", "gpt2"])
def test_a_start_keeps_every_weight_and_adds_the_new_words(tmp_path, model):
    command = ["run", manifest(tmp_path), *sets(f"model.plugin={model}")]
    tomnn(*command, "--out", tmp_path / "a")
    first, second = tmp_path / "a" / RUN, tmp_path / "b" / RUN
    more = sets(f"train.start_from={first}", "train.steps=0", "task.distractor_probability=1")
    tomnn(*command, "--out", tmp_path / "b", *more)
    assert tokens(second) == [*tokens(first), "likes the"]
    old, new = tensors(first / "model.safetensors"), tensors(second / "model.safetensors")
    assert all(new[name].startswith(values) for name, values in old.items())
    grown = {"embedding", "head"} | ({"position_embedding"} if model == "gpt2" else set())
    assert {name for name in old if len(new[name]) > len(old[name])} == grown
    shutil.rmtree(first)
    assert "is gone" in tomnn("evaluate", second).stderr


def test_training_further_goes_on_from_the_loss_and_scores_nothing_that_is_no_longer_held_out(
    staged, tmp_path
):
    first = staged / "runs/stage-1_seed-0"
    more = sets(f"train.start_from={first / 'kept/step-0000000030.safetensors'}", "seed=5")
    said = tomnn("run", manifest(tmp_path), "--out", tmp_path / "out", *more).stderr
    assert "test_k1 is left out: the model was trained on 8 of its 8 structures" in said
    assert {row["split"] for row in results(tmp_path / "out")} == {"validation"}
    before = json_lines((first / "metrics.jsonl").read_text())
    after = json_lines((tmp_path / "out/runs/seed-5/metrics.jsonl").read_text())
    assert after[0]["loss"] < before[-1]["loss"] < before[0]["loss"]
    assert "model.heads = 4 differs from the 2" in refusal(
        "plan", manifest(tmp_path), *more, *sets("model.heads=4")
    )
    assert "is not a run folder" in refusal(
        "plan", manifest(tmp_path), *sets(f"train.start_from={staged}")
    )


@pytest.mark.parametrize(
    ("stages", "expected"),
    [
        ("[stages]\nseed = 1", "write [[stages]] with double brackets"),
        ("[[stages]]\nseed = 1", "a stage cannot set seed"),
        ('[[stages]]\n[[stages]]\n"train.setps" = 1', "did you mean train.steps"),
        ('[[stages]]\n[[stages]]\n"model.width" = 8', "differs from the 16 of stage 1"),
        ("[[stages]]\n[[stages]]\ntrain.steps = 1\n[[sweep]]\ntrain.steps = [2, 3]", "is swept"),
    ],
)
def test_stages_that_cannot_work_are_refused_with_their_line(tmp_path, stages, expected):
    said = refusal("plan", manifest(tmp_path, TINY + stages))
    assert expected in said
    assert "tiny.toml:2" in said


def test_settings_share_a_first_stage_that_fixes_what_they_differ_in(tmp_path):
    text = TINY + "[[stages]]\ntrain.steps = 1\n[[stages]]\n[[sweep]]\ntrain.steps = [2, 3]"
    assert [run["steps"] for run in plan(manifest(tmp_path, text))] == [1, 2, 3]
    assert [run["steps"] for run in plan(manifest(tmp_path, text), *sets("train.steps=9"))] == [
        9,
        9,
    ]


def test_sample_shows_the_last_stage(tmp_path):
    file = manifest(tmp_path, CURRICULUM)
    assert {row["tags"]["order"] for row in sample(file, "train", "--count=64")} == {1, 2}
