"""`tomnn score` with a program."""

import json
import math
import os
import shlex
import signal
import sys
from pathlib import Path

import pytest
from harness import (
    ROOT,
    RUN,
    TINY,
    compare,
    differing,
    errands,
    estimate,
    json_lines,
    manifest,
    predictions,
    refusal,
    results,
    sample,
    sets,
    start,
    tomnn,
    wait_until,
    write_records,
)

EVALUATORS = """
[[evaluators]]
plugin = "accuracy"
[[evaluators]]
plugin = "shortcuts"
[[evaluators]]
plugin = "minimal_pairs"
pairs = 16
"""


def respondent(folder):
    return shlex.join([sys.executable, str(ROOT / "tests/respondent.py"), str(folder)])


def replying(expression):
    """A program that waits for each empty line, and adds `expression` to the id of each `q`."""
    code = f"""
import json, sys
batch = []
for line in sys.stdin:
    if line.strip():
        batch.append(json.loads(line))
        continue
    for q in batch:
        print(json.dumps({{"id": q["id"]}} | {expression}), end="\\r\\n\\n")
    sys.stdout.flush()
    batch = []
"""
    return shlex.join([sys.executable, "-c", code])


def scoring(folder, *more, out="out"):
    file = manifest(folder, TINY + EVALUATORS)
    return ["score", file, "--command", respondent(folder), "--out", folder / out, *more]


def asked(folder):
    return json_lines((folder / "asked").read_text())


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scored")
    tomnn(*scoring(folder))
    return folder


def test_last_named_agrees_with_that_rule_and_fails_every_presence_pair(scored):
    for split in ("test_k1", "test_k2", "test_k3"):
        out = scored / "out"
        assert estimate(out, split, "agreement", slice="rule=last_named")["value"] == 1
    pairs = results(scored / "out", slice="pair=presence", metric="both_correct")
    assert pairs
    assert all(float(row["value"]) == 0 and int(row["count"]) > 0 for row in pairs)


def test_the_program_starts_once_and_sees_each_question_once_and_no_answer(scored):
    assert len((scored / "starts").read_text().split()) == 1
    questions = asked(scored)
    assert all(list(line) == ["id", "context", "prompt", "choices"] for line in questions)
    assert len({json.dumps(line) for line in questions}) == len(questions)
    wanted = sample(scored / "tiny.toml", "test_k2", "--count=32")
    assert {line["id"] for line in wanted} <= {line["id"] for line in questions}


def test_it_stands_beside_a_trained_run_paired_by_question(scored, tmp_path):
    tomnn("run", scored / "tiny.toml", "--out", tmp_path / "own")
    rows = compare(tmp_path / "own", scored / "out", "--paired")
    (row,) = [row for row in rows if row["split"] == "test_k2"]
    own, outside = (estimate(folder, "test_k2") for folder in (tmp_path / "own", scored / "out"))
    assert row["questions"] == "32"
    assert float(row["difference"]) == pytest.approx(outside["value"] - own["value"])
    tomnn("report", tmp_path / "own", scored / "out", "--out", tmp_path / "both")
    assert "respondent.py" in (tmp_path / "both/report.html").read_text()
    assert "no weights" in refusal("evaluate", scored / "out" / RUN)
    assert "'tomnn score'" in refusal("run", scored / "tiny.toml", "--out", scored / "out")
    assert "'tomnn run'" in refusal(*scoring(tmp_path, out="own"))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("dies", "exited with code 3 before it had replied to q"),
        ("is killed", "code 137|signal 9"),
        ("stalls", "has stalled: for 3 s"),
        ("skips", "skipped a line"),
        ("strays", 'answered "moon" to q'),
        ("points", "outside its choices"),
        ("misspells", 'neither "answer" nor'),
        ("miscounts", "do not fit its 3 choices"),
        ("gives logits", "a number from 0 to 1"),
        ("gives NaN", "with no NaN"),
        ("chatters", 'not a JSON object: "Loading..."'),
        ("has no id", 'no "id"'),
    ],
)
def test_a_fault_is_named_and_no_answer_is_lost(scored, tmp_path, fault, message):
    (tmp_path / "fault").write_text(json.dumps([fault, 40]))
    said = refusal(*scoring(tmp_path, *(["--timeout=3"] if fault == "stalls" else [])))
    assert any(part in said for part in message.split("|")), said
    assert not Path("/proc", (tmp_path / "starts").read_text().strip(), "fd/0").exists()
    assert not (tmp_path / "out" / RUN / "results.json").exists()
    for name in ("fault", "asked"):
        (tmp_path / name).unlink()
    tomnn(*scoring(tmp_path))
    assert asked(tmp_path) == asked(scored)[39:]
    assert results(tmp_path / "out") == results(scored / "out")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_scoring_resumes_even_from_a_torn_cache(scored, tmp_path, number):
    (tmp_path / "fault").write_text('["stalls", 40]')
    process = start(*scoring(tmp_path), stderr=None)
    cache = tmp_path / "out/answers.jsonl"
    wait_until(lambda: cache.exists() and cache.read_text().count('"id"') == 39, process)
    process.send_signal(number)
    assert process.wait(60) == (130 if number == signal.SIGINT else -9)
    stalled = int((tmp_path / "starts").read_text())
    cache.write_bytes(cache.read_bytes()[:-2])
    for name in ("fault", "asked"):
        (tmp_path / name).unlink()
    try:
        tomnn(*scoring(tmp_path))
    finally:
        if number == signal.SIGKILL:
            os.kill(stalled, signal.SIGKILL)
    assert asked(tmp_path) == asked(scored)[38:]
    assert results(tmp_path / "out") == results(scored / "out")


def test_a_finished_folder_is_scored_afresh_and_so_rebuilt(tmp_path):
    tomnn(*scoring(tmp_path, out="whole"))
    tomnn(*scoring(tmp_path, *sets("evaluators=[{plugin='accuracy'}]")))
    tomnn(*scoring(tmp_path))
    for name in ("tomnn.json", f"{RUN}/predictions/test_k2.jsonl"):
        (tmp_path / "out" / name).unlink()
    (tmp_path / "asked").unlink()
    assert "Every question is asked again" in tomnn(*scoring(tmp_path)).stderr
    assert len(asked(tmp_path)) == (tmp_path / "whole/answers.jsonl").read_text().count('"id"')
    assert differing(tmp_path / "out", tmp_path / "whole") == []


def test_another_model_never_gets_the_cached_answers(tmp_path):
    command = ["score", manifest(tmp_path), "--out", tmp_path / "out", "--command"]
    assert "exited with code 127" in tomnn(*command, "no-such-program", code=2).stderr
    script = manifest(tmp_path, replying('{"answer": q["choices"][0]}'), "model.sh")
    tomnn(*command, f"/bin/sh {script}")
    assert "model.source (was" in refusal(*command, respondent(tmp_path))
    script.write_text(replying('{"answer": q["choices"][1]}'))
    other_seed = [*command, f"/bin/sh {script}", *sets("seed=1")]
    assert "may be another model, since" in refusal(*other_seed)
    tomnn(*command, f"/bin/sh {script}")
    assert all(
        row["prediction"] == row["choices"][1]
        for row in predictions(tmp_path / "out" / RUN, "test_k2")
    )


def test_a_model_that_reads_other_weights_is_asked_again(tmp_path):
    reply = f'{{"answer": q["choices"][int(open("{tmp_path}/weights").read())]}}'
    for place in (0, 2):
        (tmp_path / "weights").write_text(str(place))
        tomnn("score", manifest(tmp_path), "--out", tmp_path / "out", "--command", replying(reply))
        rows = predictions(tmp_path / "out" / RUN, "test_k2")
        assert {row["choices"].index(row["prediction"]) for row in rows} == {place}


def test_an_interrupted_scoring_starts_again_if_a_file_of_its_command_has_changed(tmp_path):
    weights = manifest(tmp_path, "old", "weights")
    command = scoring(tmp_path)
    command[3] += f" --weights={weights}"
    (tmp_path / "fault").write_text('["dies", 40]')
    refusal(*command)
    for name in ("fault", "asked"):
        (tmp_path / name).unlink()
    weights.write_text("new")
    assert "weights has changed" in tomnn(*command).stderr
    assert len(asked(tmp_path)) == (tmp_path / "out/answers.jsonl").read_text().count('"id"')


def test_lines_about_the_model_do_not_put_off_the_timeout(tmp_path):
    chatter = """while :; do echo '{"about": {"state": "retrying"}}'; /bin/sleep 0.1; done"""
    command = ["score", manifest(tmp_path), "--out", tmp_path / "out", "--command", chatter]
    assert "has stalled: for 1 s" in refusal(*command, "--timeout=1")
    assert (tmp_path / "out/answers.jsonl").read_text().count("retrying") == 1


@pytest.mark.parametrize(
    ("reply", "best", "shares"),
    [
        ('{"probabilities": [0.1, 0.5, 0.2]}', 1, [0.1, 0.5, 0.2]),
        ('{"probabilities": dict(zip(q["choices"][::-1], [1, 0, 0]))}', 2, [0, 0, 1]),
        ('{"probabilities": [0.4, 0.4, 0.2]}', None, [0.4, 0.4, 0.2]),
        ('{"probabilities": [0.5, 1, 0.5]}', 1, [0.25, 0.5, 0.25]),
        ('{"log_probabilities": [-2000, -1000, None]}', 1, [0, 0, 0]),
        ('{"log_probabilities": [-1, -2, -3]}', 0, [math.exp(-n) for n in (1, 2, 3)]),
    ],
)
def test_the_likeliest_choice_is_the_answer_and_a_tie_is_none(tmp_path, reply, best, shares):
    # A batch is far larger than a pipe holds.
    more = ["--batch=512", *sets("evaluation.questions=512", "evaluation.splits=['test_k2']")]
    tomnn("score", manifest(tmp_path), "--command", replying(reply), "--out", tmp_path, *more)
    lines = predictions(tmp_path / RUN, "test_k2")
    assert len(lines) == 512
    for line in lines:
        assert line["prediction"] == ("" if best is None else line["choices"][best])
        assert line["probabilities"] == pytest.approx(shares)


def test_a_sweep_is_scored_for_each_seed_and_task_but_not_for_each_model(tmp_path):
    sweep = "sweep=[{seed=[0,1]},{'model.width'=[16,32]},{'task.containers'=[3,4]}]"
    tomnn(*scoring(tmp_path, *sets(sweep)))
    assert len(list((tmp_path / "out/runs").iterdir())) == 4
    assert len((tmp_path / "starts").read_text().split()) == 1


def test_shots_come_from_training_and_never_from_the_questions_own_story(tmp_path):
    train = errands(range(3))
    test = [record | {"prompt": "Where {now}?"} for record in errands([0, 7])]
    files = {
        name: write_records(tmp_path / f"{name}.jsonl", rows)
        for name, rows in [("a", train), ("b", test)]
    }
    file = manifest(
        tmp_path, f"task = {{plugin='file', train='{files['a']}', test=['{files['b']}']}}"
    )
    command = f"/usr/bin/tee {tmp_path}/asked | " + replying('{"answer": "tin"}')
    words = ["score", file, "--command", command, "--template={context} {prompt} ({choices})\nA:"]
    tomnn(*words, "--shots=2", cwd=tmp_path)
    solved = {f"{row['context']} Where? (tin, cup, jug)\nA: {row['answer']}" for row in train}
    lines = [json.loads(line) for line in (tmp_path / "asked").read_text().splitlines() if line]
    assert len(lines) == 2
    for line in lines:
        *shots, own = line["text"].split("\n\n")
        assert own == f"{line['context']} Where {{now}}? (tin, cup, jug)\nA:"
        assert len(set(shots) & solved) == len(shots) == 2
        assert not any(shot.startswith(line["context"]) for shot in shots)
    assert "only 3 stories" in refusal(*words, "--shots=4", cwd=tmp_path)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name one model"),
        (["--command=a", "--hf=b"], "name one model"),
        (["--command= "], "name one model"),
        (["--command=a", "--chat"], "--hf"),
        (["--command=a", "--template={story}"], "it takes {context}"),
        (["--command=a", "--template={context}"], "no {prompt}"),
        (["--command=a", "--set=model.width=8"], "no effect on an external model"),
        (["--command=a", "--set=evaluation.splits=['x']"], "no split 'x'"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(tmp_path, words, message):
    assert message in refusal("score", manifest(tmp_path), "--out", tmp_path / "out", *words)
    assert not (tmp_path / "out").exists()
