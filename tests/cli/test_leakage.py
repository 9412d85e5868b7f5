"""No test question was trained on."""

import random

import pytest
from harness import (
    BUILD,
    FILE_TASK,
    RUN,
    TINY,
    errands,
    estimate,
    manifest,
    plan,
    predictions,
    refusal,
    results,
    run_on,
    sets,
    tomnn,
    write_records,
)

MODEL = TINY[TINY.index("[model]") :]


def test_a_run_leaves_out_what_training_has_as_tokens_and_says_how_many(tmp_path):
    test = errands(range(20, 40))
    for row in test[:4]:
        row["context"] = row["context"].replace(".", " .").replace(" in ", "\u00a0 in\n")
    for row in test[4:8]:  # the same text, divided in another place
        row.update(context=row["context"][:-1], prompt=". Where?")
    evaluators = 'evaluators=["accuracy", "head_removal"]'
    printed = run_on(
        tmp_path, evaluators, "evaluation.every=10", train=errands(range(30)), test=test
    )
    assert "trained on 10 of its 20 examples, and those are left out" in printed.stderr
    assert "Left out: 10 questions of test, since training used them" in printed.stdout
    run = tmp_path / "out" / RUN
    assert [row["index"] for row in predictions(run, "test")] == list(range(10, 20))
    assert {row["count"] for row in results(tmp_path / "out", split="test")} == {"10"}
    history = (tmp_path / "out/history.csv").read_text().splitlines()
    assert {line.split(",")[-4] for line in history if ",test,all," in line} == {"10"}
    assert "trained on 10 of its 20" in plan(run / "resolved.toml")[0]["warnings"][0]


def test_a_small_task_counts_whole_and_without_a_question_left_there_is_no_score(tmp_path):
    text = '[task]\nplugin = "my_task"\ntest_length = 9\n' + MODEL
    env = {"TOMNN_PLUGIN_PATH": str(BUILD / "plugins")}
    printed = tomnn(
        "run", manifest(tmp_path, text), "--out", tmp_path / "out", *sets("train.steps=1"), env=env
    )
    assert "There is no score" in printed.stdout
    assert "shortcut beyond" not in printed.stdout
    assert "95% interval" not in printed.stdout  # no table without rows
    assert not results(tmp_path / "out", split="test")
    assert "There is no score" in (tmp_path / "out/report.html").read_text()


def test_a_large_task_counts_as_far_as_training_read_it(tmp_path):
    text = '[task]\nplugin = "formal"\ntrain_length = 6\ntest_lengths = [9]\n' + MODEL
    tomnn("run", manifest(tmp_path, text), "--out", tmp_path / "out", *sets("train.steps=10"))
    run, more = tmp_path / "out" / RUN, sets("task.test_lengths=[6]", "evaluation.questions=500")
    counts = []
    for name in ("from saved keys", "from the task"):
        tomnn("evaluate", run, "--out", tmp_path / name, *more)
        counts.append(estimate(tmp_path / name, "test_l6")["count"])
        (run / "trained_questions.safetensors").unlink(missing_ok=True)
    assert 100 < counts[0] == counts[1] < 500


@pytest.mark.parametrize("seed", range(3))
def test_what_any_earlier_stage_was_trained_on_is_left_out(tmp_path, seed):
    chance = random.Random(seed)
    trained = [chance.sample(range(100), 25) for _ in range(3)]
    text = FILE_TASK.replace('"file"', '"file"\ntest = ["test.jsonl"]')
    for stage, numbers in enumerate(trained):
        write_records(tmp_path / f"{stage}.jsonl", errands(numbers))
        text += f'[[stages]]\n"task.train" = "{stage}.jsonl"\n'
    write_records(tmp_path / "test.jsonl", errands(range(100)))
    tomnn(
        "run", manifest(tmp_path, text), "--out", tmp_path / "out", *sets("evaluation.questions=0")
    )
    left = set(range(100))
    for stage, numbers in enumerate(trained, 1):
        left -= set(numbers)
        run = tmp_path / f"out/runs/stage-{stage}_seed-0"
        assert {row["index"] for row in predictions(run, "test")} == left


def test_trained_questions_are_known_after_their_file_has_changed_or_gone(tmp_path):
    run_on(tmp_path / "a", train=errands(range(30)), test=errands(range(90, 99)))
    first = tmp_path / "a/out" / RUN
    write_records(tmp_path / "a/train.jsonl", errands(range(60, 70)))
    run_on(
        tmp_path / "b",
        f"train.start_from={first}",
        train=errands(range(30, 40)),
        test=errands(range(20, 50)),
    )
    assert estimate(tmp_path / "b/out", "test")["count"] == 10
    (tmp_path / "a").rename(tmp_path / "gone")
    (tmp_path / "b/train.jsonl").unlink()
    said = tomnn(
        "evaluate", tmp_path / "b/out" / RUN, "--out", tmp_path / "c", *sets("task.train=''")
    ).stderr
    assert estimate(tmp_path / "c", "test")["count"] == 10
    assert "nothing shows" not in said


def test_test_questions_never_steer_training_nor_choose_a_setting(tmp_path):
    files = {
        "train": errands(range(30)),
        "validation": errands(range(30, 40)),
        "test": errands(range(35, 50)),
    }
    said = run_on(tmp_path / "a", "train.stop_at_accuracy=0.9", **files).stderr
    assert "5 of 15 questions also occur in validation, which steers training" in said
    assert estimate(tmp_path / "a/out", "test")["count"] == 10
    run_on(tmp_path / "b", 'sweep=[{"model.width"=[8,16]}]', **files)
    assert "tests never choose" in refusal("compare", tmp_path / "b/out", "--best=model.width")


def test_validation_leaves_out_questions_with_a_choice_that_the_model_cannot_name(tmp_path):
    validation = [
        row | {"choices": [row["answer"]] + ["urn"] * (at % 2)}
        for at, row in enumerate(errands(range(30, 40)))
    ]
    run_on(tmp_path, train=errands(range(30)), validation=validation, test=errands(range(40, 50)))
    found = estimate(tmp_path / "out", "validation", "validation_accuracy")
    assert (found["value"], found["count"]) == (1, 5)
