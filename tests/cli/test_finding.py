"""The sentences that a report opens with, on models whose ways are known."""

import html
import sys

import pytest
from harness import BUILD, ROOT, TINY, manifest, sample, sets, tomnn, write_records

TASK = sets(
    "task={characters=6, interactions=9, deep_questions=256, test_orders=[2,4]}",
    "task.held_out_structures=256",
    "task.questions_per_scene=1",
    "evaluation.questions=256",
    'evaluators=["accuracy", "shortcuts"]',
)
LOOKUP = """
import json, sys
answers = {row["id"]: row["answer"] for row in map(json.loads, open(sys.argv[1]))}
for q in map(json.loads, filter(str.strip, sys.stdin)):
    print(json.dumps({"id": q["id"], "answer": answers[q["id"]]}), flush=True)
"""


@pytest.fixture(scope="module")
def questions(tmp_path_factory):
    file = manifest(tmp_path_factory.mktemp("finding"))
    splits = ("test_k2", "test_k4", "deep_k4")
    return [row for split in splits for row in sample(file, split, "--count=256", *TASK)]


def finding(folder, questions, rule):
    (folder / "lookup.py").write_text(LOOKUP)
    write_records(folder / "answers", [{"id": row["id"], "answer": rule(row)} for row in questions])
    command = f"--command={sys.executable} {folder / 'lookup.py'} {folder / 'answers'}"
    splits = sets('evaluation.splits=["test_k2", "test_k4", "deep_k4"]')
    printed = tomnn("score", manifest(folder), command, "--out", folder / "out", *TASK, *splits)
    lines = printed.stdout.split("\n\n")[-1].splitlines()
    page = html.unescape((folder / "out/report.html").read_text())
    assert all(f"<p>{line}</p>" in page[: page.index("<table")] for line in lines)
    return "\n".join(lines)


def test_a_reasoner_beats_the_shortcuts_and_passes_the_rivals(tmp_path, questions):
    said = finding(tmp_path, questions, lambda row: row["answer"])
    assert "It beats the best shortcut beyond the intervals on every split" in said
    assert "It passes the rivals" in said
    assert "It follows no simple rule closely: it is right on 100.0%" in said


def test_a_rival_is_named_although_it_beats_the_shortcuts_at_first_sight(tmp_path, questions):
    said = finding(
        tmp_path,
        questions,
        lambda row: row.get("rivals", {}).get("last_two_members", row["answer"]),
    )
    assert "on test_k2, test_k4 only: on deep_k4 it has 0.0% against" in said
    assert "It does not pass the rivals" in said
    assert "It follows the rival last_two_members: they agree on 100.0%" in said


def test_a_shortcut_is_named_and_fails_the_pairs_on_every_seed(tmp_path):
    command = f"--command={sys.executable} {ROOT / 'tests/respondent.py'} {tmp_path}"
    evaluators = (
        'evaluators=["accuracy", "shortcuts", {plugin="minimal_pairs", pairs=16}, '
        '"patching", "my_evaluator"]'
    )
    printed = tomnn(
        "score",
        manifest(tmp_path, TINY),
        command,
        "--out",
        tmp_path / "out",
        *sets(evaluators, "sweep=[{seed=[0,1]}]"),
        env={"TOMNN_PLUGIN_PATH": str(BUILD / "plugins")},
    )
    for sentence in (
        "as means over 2 seeds",
        "It does not beat the best shortcut beyond the intervals on any split",
        "It follows the rule last_named: they agree on 100.0% of the test questions outside "
        "test_k1.\n",
        "It does not pass the pairs: it gets both stories right in 0.0% of the presence pairs",
        "The evaluator patching gave no numbers.",
        "The evaluator my_evaluator gives sure as",
    ):
        assert printed.stdout.count(sentence) == 1, sentence
    assert "patching: needs a model that is built on nn::Stack" in printed.stderr
