"""No run is lost after training."""

import random
import resource

import pytest
from harness import (
    FILE_TASK,
    RUN,
    errands,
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


def test_long_choices_in_a_large_vocabulary_are_scored_within_the_plan(tmp_path):
    chance = random.Random(0)
    words = [f"w{number}" for number in range(20000)]
    train = [
        {
            "context": " ".join(words[at : at + 50]),
            "prompt": "next",
            "answer": "w1",
            "choices": ["w1", "w2"],
        }
        for at in range(0, len(words), 50)
    ]
    test = []
    for _ in range(128):  # their logits alone, at once, would take 3 GiB
        choices = [" ".join(chance.choices(words, k=40)) for _ in range(4)]
        test.append(
            {
                "context": chance.choice(words),
                "prompt": "next",
                "answer": choices[0],
                "choices": choices,
            }
        )
    files = [
        f"task.{name}={write_records(tmp_path / f'{name}.jsonl', rows)}"
        for name, rows in (("train", train), ("test", test))
    ]
    words = [
        manifest(tmp_path, FILE_TASK),
        *sets(*files, "vocabulary.answers=sequence", "train.steps=1", "evaluation.questions=0"),
    ]
    (planned,) = plan(*words)
    assert 150e6 < planned["scoring_bytes"] == planned["memory_bytes"] < 400e6
    tomnn(
        "run",
        *words,
        "--out",
        tmp_path / "out",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2600 << 20,) * 2),
    )
    assert len(predictions(tmp_path / "out" / RUN, "test")) == 128


def test_scoring_that_cannot_fit_is_refused_before_training(tmp_path):
    huge = sets(
        "evaluation={questions=0, batch_size=1000000, batch_tokens=100000000}",
        "model={width=4096, feed_forward=65536, layers=1}",
        "train.batch_size=1",
    )
    said = refusal(
        "run",
        manifest(tmp_path),
        "--out",
        tmp_path / "out",
        *huge,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (20 << 30,) * 2),
    )
    assert "scoring will not fit in memory" in said
    assert "evaluation.batch_tokens" in said


def test_learned_positions_have_room_for_the_longest_wrong_choice(tmp_path):
    train, test = (
        [row | {"choices": [row["answer"], "it " * 80]} for row in errands(numbers)]
        for numbers in (range(4), range(10, 14))
    )
    run_on(tmp_path, "vocabulary.answers=sequence", "model.plugin=gpt2", train=train, test=test)
    assert len(predictions(tmp_path / "out" / RUN, "test")) == 4


@pytest.mark.parametrize(
    "settings",
    [["model.plugin=llama"], ["model.plugin=lstm"], ["vocabulary.answers=sequence"]],
    ids=" ".join,
)
def test_the_size_of_a_pass_changes_no_answer(tmp_path, settings):
    inside = '{plugin="head_removal", questions=8}, {plugin="patching", pairs=1}'
    evaluators = f'evaluators=["accuracy", {inside}]'
    tomnn(
        "run",
        manifest(tmp_path),
        "--out",
        tmp_path / "whole",
        *sets(*settings, evaluators, "task.test_orders=[2]"),
    )
    whole = tmp_path / "whole" / RUN
    for tokens in (1, 150):
        out = tmp_path / str(tokens)
        tomnn("evaluate", whole, "--out", out, *sets(f"evaluation.batch_tokens={tokens}"))
        for old, new in zip(
            predictions(whole, "test_k2"), predictions(out / RUN, "test_k2"), strict=True
        ):
            assert new["probabilities"] == pytest.approx(old["probabilities"], rel=1e-4)
        then, now = (
            [float(row["value"] or 0) for row in results(folder)]
            for folder in (tmp_path / "whole", out)
        )
        assert now == pytest.approx(then, abs=1e-4)
