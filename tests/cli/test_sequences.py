"""Answers of several tokens, and scratchpads."""

import itertools
import json
import sys

import pytest
from harness import (
    BUILD,
    FILE_TASK,
    ROOT,
    RUN,
    TINY,
    accuracy,
    estimate,
    manifest,
    predictions,
    refusal,
    sample,
    sets,
    tomnn,
    write_records,
)

REVERSE = ROOT / "experiments/reverse.toml"


def test_a_small_model_learns_to_reverse_and_ask_prints_what_it_writes(tmp_path):
    options = sets(
        "task.train_length=7",
        "task.test_lengths=[7]",
        "train.steps=900",
        "evaluation.questions=512",
    )
    tomnn("run", REVERSE, "--out", tmp_path, *options)
    assert accuracy(tmp_path, "test_l7") >= 0.99
    assert estimate(tmp_path, "test_l7", "chance")["value"] == 0
    question = ["ask", tmp_path / RUN, "--context=1 2 3 4", "--prompt", "="]
    assert tomnn(*question).stdout == "4 3 2 1\n"
    ranked = json.loads(tomnn(*question, "--choice=4 3 2", "--choice=4 3 2 1", "--json").stdout)
    assert ranked["answer"] == "4 3 2 1"
    assert ranked["ranking"][1]["probability"] < 0.01 < 0.9 < ranked["ranking"][0]["probability"]


def test_reversals_and_sums_are_pythons_and_need_sequences():
    for question in sample(REVERSE, "train", "--count=200"):
        assert question["answer"].split() == question["context"].split()[::-1]
    for question in sample(REVERSE, "test_l14", "--count=200", *sets("task.language=addition")):
        assert len(question["context"].split()) == 14
        assert question["answer"] == " ".join(str(eval(question["context"].replace(" ", ""))))
    assert 'vocabulary.answers = "sequence"' in refusal(
        "plan", REVERSE, *sets("vocabulary.answers=token")
    )
    assert "needs questions with choices" in refusal(
        "plan", REVERSE, *sets("train.shuffle_labels=true")
    )


def test_an_outside_model_may_write_its_answers(tmp_path):
    (tmp_path / "half.py").write_text(
        "import json, sys\n"
        "for q in map(json.loads, filter(str.strip, sys.stdin)):\n"
        "    text = q['context'][::-1] + ' ' if len(q['context']) < 15 else '0'\n"
        "    print(json.dumps({'id': q['id'], 'answer': text}), flush=True)\n"
    )
    command = f"--command={sys.executable} {tmp_path / 'half.py'}"
    tomnn("score", REVERSE, command, "--out", tmp_path / "out", *sets("evaluation.questions=8"))
    assert [accuracy(tmp_path / "out", f"test_l{length}") for length in (7, 10)] == [1, 0]


def sentences(with_choices, held_out):
    """Every choice starts alike, so that no first token tells them apart."""
    places = ["in the old box.", "in the old jar, hidden.", "in the <end> bag."]
    return [
        {"context": f"{one} {two} {number}", "prompt": "Where?", "answer": places[number]}
        | ({"choices": places} if with_choices else {})
        for one, two, number in itertools.product("abcd", "efgh", range(3))
        if (one + two in ("ae", "bf", "cg", "dh")) == held_out
    ]


@pytest.mark.parametrize("model", ["llama", "lstm"])
def test_a_file_of_sentences_is_scored_by_likelihood_and_by_exact_match(tmp_path, model):
    write_records(tmp_path / "train.jsonl", sentences(with_choices=False, held_out=False))
    write_records(tmp_path / "free.jsonl", sentences(with_choices=False, held_out=True))
    write_records(tmp_path / "chosen.jsonl", sentences(with_choices=True, held_out=True))
    new = {"context": "h h 0", "prompt": "Where?", "answer": "in the new box."}
    write_records(tmp_path / "new.jsonl", [new])
    task = 'task={train="train.jsonl", test=["free.jsonl", "chosen.jsonl", "new.jsonl"]}'
    options = sets(task, "vocabulary.answers=sequence", f"model.plugin={model}")
    training = sets(
        "train.steps=300", "train.learning_rate=0.01", 'evaluators=["accuracy", "calibration"]'
    )
    said = tomnn(
        "run", manifest(tmp_path, FILE_TASK), "--out=out", *options, *training, cwd=tmp_path
    ).stderr
    out = tmp_path / "out"
    assert [accuracy(out, split) for split in ("free", "chosen", "new")] == [1, 1, 0]
    assert estimate(out, "chosen", "vocabulary_accuracy")["value"] == 1
    assert '"new" (1)' in said
    for free, chosen in zip(
        predictions(out / RUN, "free"), predictions(out / RUN, "chosen"), strict=True
    ):
        assert free["choices"] == []
        assert free["probabilities"] == pytest.approx([max(chosen["probabilities"])], rel=1e-4)


def test_a_plain_libtorch_model_writes_sequences_unchanged(tmp_path):
    options = sets(
        "model.plugin=plain_model",
        "train.steps=200",
        "task={train_length=2, test_lengths=[2]}",
        "evaluation.questions=32",
    )
    env = {"TOMNN_PLUGIN_PATH": str(BUILD / "plugins")}
    tomnn("run", REVERSE, "--out", tmp_path, *options, *sets("train.learning_rate=0.02"), env=env)
    assert {row["prediction"][0] for row in predictions(tmp_path / RUN, "test_l2")} <= set(
        "0123456789"
    )


def test_the_model_writes_its_own_scratchpad_whatever_the_task_would_say(tmp_path):
    file = manifest(
        tmp_path, TINY.replace("hard_questions = 0", "hard_questions = 0\nscratchpad = true")
    )
    options = sets("train.steps=250", "train.learning_rate=0.01", "model.width=32")
    tomnn("run", file, "--out", tmp_path / "out", *options)
    run = tmp_path / "out" / RUN

    def right_scratchpads(split):
        true = sample(file, split, "--count=32")
        return sum(
            a["scratchpad"] == b["scratchpad"]
            for a, b in zip(true, predictions(run, split), strict=True)
        )

    assert right_scratchpads("test_k1") > 24
    assert right_scratchpads("test_k3") == 0
    tomnn("evaluate", run, "--out", tmp_path / "without", *sets("task.scratchpad=false"))
    assert predictions(tmp_path / "without" / RUN, "test_k3") == predictions(run, "test_k3")
    (question,) = sample(file, "test_k1", "--count=1")
    printed = tomnn("ask", run, "--context", question["context"], "--prompt", question["prompt"])
    first = predictions(run, "test_k1")[0]
    assert printed.stdout == f"scratchpad: {first['scratchpad']}\n{first['best_token']}\n"
    assert "true answers" in refusal("plan", file, *sets("train.shuffle_labels=true"))
