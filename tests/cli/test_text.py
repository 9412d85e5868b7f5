"""Text, labels, lists and numbers survive reading."""

import csv
import json
import random
import unicodedata

import pytest
from harness import (
    RUN,
    audit,
    errands,
    manifest,
    refusal,
    run_on,
    sample,
    sets,
    write_records,
)

SEQUENCES = "vocabulary.answers=sequence"


def read(folder, name, content, *settings, keys=("context", "prompt", "answer"), command=sample):
    path = folder / name
    if isinstance(content, str):
        path.write_text(content)
    else:
        write_records(path, content)
    file = manifest(folder, f"task = {{plugin = 'file', test = ['{name}']}}")
    if command is refusal:
        return refusal("sample", file, "--split=test", *sets(*settings))
    return [tuple(row[key] for key in keys) for row in sample(file, "test", *sets(*settings))]


def test_every_field_is_read_in_normal_form_c(tmp_path):
    row = {
        "context": "Zoë",
        "prompt": "Où?",
        "answer": "café",
        "choices": ["café", "musée"],
        "tags": {"é": "è"},
    }
    decomposed = json.loads(unicodedata.normalize("NFD", json.dumps(row, ensure_ascii=False)))
    assert decomposed != row
    assert read(tmp_path, "test.jsonl", [decomposed], keys=row) == [tuple(row.values())]


def test_labels_that_differ_only_in_case_are_one_with_trainings_spelling(tmp_path):
    labels = {"train": ["été", "Yes", "YES"], "test": ["ÉTÉ", "yes"]}
    for name, answers in labels.items():
        write_records(
            tmp_path / f"{name}.jsonl",
            [
                {"context": f"Not yes but {answer.lower()}", "prompt": "so", "answer": answer}
                for answer in answers
            ],
        )
    file = manifest(
        tmp_path, "task = {plugin = 'file', train = 'train.jsonl', test = ['test.jsonl']}"
    )
    rows = sample(file, "test")
    assert [row["answer"] for row in rows] == ["été", "Yes"]
    assert rows[0]["choices"] == ["Yes", "été"]
    assert audit(file)["test"]["shortcuts"]["last_in_story"] == 1
    assert len(sample(file, "test", *sets("task.case_sensitive=true"))[0]["choices"]) == 5


def test_case_is_kept_or_asked_about_where_it_may_be_the_point(tmp_path):
    pieces = [{"context": "", "prompt": "White's king?", "answer": "K", "choices": ["k", "K"]}]
    assert "task.case_sensitive = true" in read(tmp_path, "test.jsonl", pieces, command=refusal)
    copies = [
        {"context": text, "prompt": "copy", "answer": text} for text in ("aB", "Ab", "a B", "A b")
    ]
    assert read(tmp_path, "test.jsonl", copies, SEQUENCES) == [
        tuple(row.values()) for row in copies
    ]


def test_a_line_break_is_a_token_if_training_has_one(tmp_path):
    grids = [
        {"context": text, "prompt": "rows", "answer": "two"}
        for text in ("a b\nc d", "a\nb c d", "a b c d")
    ]
    said = run_on(tmp_path / "lines", train=grids[:1], test=grids).stderr
    assert "trained on 1 of its 3" in said
    assert "trained on 3 of its 3" in run_on(tmp_path / "none", train=grids[2:], test=grids).stderr
    assert (
        "\n" in json.loads((tmp_path / "lines/out" / RUN / "vocabulary.json").read_text())["tokens"]
    )


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["HOP", "HOP"], "HOP HOP"),
        ([3, 1, 1], "3 1 1"),
        ([["a", "b"], ["c", "d"]], "a b\nc d"),
        ("a  b \n c d", "a b\nc d"),
        (["red box", "red box"], "red box"),
    ],
)
def test_a_written_answer_keeps_its_tokens_and_its_lines(tmp_path, given, expected):
    rows = [{"context": "", "prompt": ["go", 2], "answer": given}]
    assert read(tmp_path, "test.jsonl", rows, SEQUENCES) == [("", "go 2", expected)]


@pytest.mark.parametrize("seed", range(6))
def test_lists_read_the_same_from_json_and_from_the_cells_of_a_table(tmp_path, seed):
    chance = random.Random(seed)
    sentences = ["", "Ida's here.", 'Ole said "no", twice.', "A\tb; c.", "Zoë left\\right."]
    rows = [
        {
            "context": [*chance.sample(sentences, 2), "The end."],
            "prompt": "[sic] where?",
            "answer": chance.choices(["urn", "tin", 7], k=chance.randint(1, 3)),
        }
        for _ in range(8)
    ]
    with (tmp_path / "cells").open("w", newline="") as file:
        csv.writer(file, delimiter=",;\t"[seed % 3]).writerows(
            [rows[0], *(row.values() for row in rows)]
        )
    expected = read(tmp_path, "test.jsonl", rows, SEQUENCES)
    assert all(
        context.endswith("\nThe end.") and "\n\n" not in context for context, _, _ in expected
    )
    assert read(tmp_path, "test.csv", (tmp_path / "cells").read_text(), SEQUENCES) == expected


def test_integers_of_any_length_keep_their_digits(tmp_path):
    chance = random.Random(0)
    numbers = [
        sign * chance.randrange(10**size, 10 ** (size + 1))
        for size in (*range(15, 24), 400)
        for sign in (1, -1)
    ]
    rows = [
        {
            "context": [number, 0.5],
            "prompt": f"is {number}",
            "answer": number,
            "choices": [1, number],
        }
        for number in numbers
    ]
    assert read(tmp_path, "test.jsonl", rows, keys=rows[0]) == [
        (f"{number} 0.5", f"is {number}", str(number), ["1", str(number)]) for number in numbers
    ]


@pytest.mark.parametrize("second", ['Ole is 6 ft 2"', '"Hi" said Ole', "Ole left"])
@pytest.mark.parametrize("header", [True, False])
def test_quote_marks_in_a_table_that_quotes_nothing_are_text(tmp_path, second, header):
    rows = [
        ('"Go home, said Ida', "Who?", "Ida"),
        (second, "Who?", "Ole"),
        ("Una waved", "Who?", "Una"),
    ]
    text = "".join(
        "\t".join(row) + "\n" for row in [("context", "prompt", "answer")] * header + rows
    )
    numbered = [] if header else ["task={context_field='1', prompt_field='2', answer_field='3'}"]
    assert read(tmp_path, "test.tsv", text, *numbered) == rows


@pytest.mark.parametrize(
    "rows",
    [
        [("1 4 2", "2 4 1"), ("3 5", "5 3")],
        [("1 0", "0 1"), ("1 1", "1 1")],
        [("1 a", "a 1"), ("1 b", "b 1")],
    ],
)
def test_a_table_that_starts_with_a_1_is_not_babi(tmp_path, rows):
    text = "".join(f"{prompt}\t{answer}\n" for prompt, answer in rows)
    numbered = "task={context_field='', prompt_field='1', answer_field='2'}"
    assert read(tmp_path, "test.txt", text, numbered, keys=("prompt", "answer")) == rows


def test_hi_tom_is_known_with_a_record_on_each_line(tmp_path):
    row = {
        "prompting_type": "VP",
        "deception": False,
        "story_length": 1,
        "question_order": 0,
        "story": "1 Ida left.\n",
        "question": "Where?",
        "choices": "A. urn, B. tin",
        "answer": "urn",
    }
    assert (
        read(tmp_path, "test.jsonl", [row, row], keys=("context", "choices"))
        == [("Ida left.", ["urn", "tin"])] * 2
    )


def test_test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    paths = [
        "gates/task.jsonl",
        "geese/task.jsonl",
        "a/v1/dev.jsonl",
        "b/v1/dev.jsonl",
        "a/only.jsonl",
    ]
    for path in paths:
        write_records(tmp_path / path, errands(range(3)))
    file = manifest(tmp_path, f"task = {{plugin = 'file', test = {paths}}}")
    assert list(audit(file)) == ["gates_task", "geese_task", "a_v1_dev", "b_v1_dev", "only"]
