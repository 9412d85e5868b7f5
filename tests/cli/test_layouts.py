"""Files in the layouts of public data sets. The data of tests/cases is invented."""

import json
import shutil

import pytest
from harness import (
    CASES,
    FILE_TASK,
    HI_TOM,
    RUN,
    audit,
    errands,
    manifest,
    needs_hi_tom,
    plan,
    predictions,
    refusal,
    results,
    sample,
    sets,
    tomnn,
    write_records,
)


def case(name):
    return CASES / name / "manifest.toml"


def questions(name, file, *settings):
    path = CASES / name / file
    rows = sample(case(name), path.stem, *sets(f"task.test={path}", *settings))
    return [(row["answer"], row["choices"]) for row in rows]


def own_file(folder, name, content, *settings):
    (folder / name).write_text(content)
    file = manifest(folder, FILE_TASK)
    return [
        "sample",
        file,
        "--split=train",
        "--json",
        *sets(f"task.train={folder / name}", *settings),
    ]


def rows_of(command):
    return [json.loads(line) for line in tomnn(*command).stdout.splitlines()]


@pytest.mark.parametrize("kind", ["index", "letter"])
def test_answers_that_point_at_a_choice_are_refused_with_advice_that_works(tmp_path, kind):
    file = case(f"answer_is_{kind}")
    for command in (["plan", file], ["run", file, "--out", tmp_path / "out"]):
        message = refusal(*command)
        assert "16 of 16 answers are not among their choices" in message
        assert "task.answer_is" in message
    assert not (tmp_path / "out").exists()
    tomnn("run", file, "--out", tmp_path / "out", *sets(f"task.answer_is={kind}"))
    stories = sample(file, "test", *sets(f"task.answer_is={kind}"))
    first_places = [row["context"].split(".")[0].split()[-1] for row in stories]
    assert [row["answer"] for row in predictions(tmp_path / "out" / RUN, "test")] == first_places


@pytest.mark.parametrize(
    ("kind", "answer"), [("index", 3), ("index", -1), ("letter", "D"), ("letter", 1)]
)
def test_an_answer_that_points_past_the_choices_is_refused(tmp_path, kind, answer):
    record = json.dumps(errands([1])[0] | {"answer": answer})
    message = refusal(
        *own_file(tmp_path, "a.jsonl", f"{record}\n{record}", f"task.answer_is={kind}")
    )
    assert f"a.jsonl:1: the answer '{answer}' is not the {kind} of a choice" in message


@pytest.mark.parametrize(
    ("name", "file", "expected"),
    [
        (
            "chat_messages_and_list_answer",
            "chat.jsonl",
            [("tin", ["cup", "tin"]), ("cup", ["cup", "tin"])],
        ),
        ("chat_messages_and_list_answer", "list.jsonl", [("tin", ["tin"])]),
        ("chat_messages_and_list_answer", "one_line.jsonl", [("tin", ["tin"])]),
        ("choices_as_pandas_writes", "numbers.csv", [("2", ["1", "2", "3"])]),
        ("choices_as_pandas_writes", "apostrophe.csv", [("tin", ["tin", "Ben's cup", "jug"])]),
        ("choices_as_pandas_writes", "test.csv", [("tin", ["tin", "cup", "jug"])]),
        ("csv_without_header", "test.csv", [("tin", ["cup", "tin"]), ("cup", ["cup", "tin"])]),
        ("json_keyed_by_id", "test.json", [("tin", ["tin"])] * 3),
        ("json_keyed_by_id", "one_each.json", [("tin", ["tin"])] * 3),
        ("json_nan_from_pandas", "test.jsonl", [("yes", ["no", "yes"]), ("no", ["no", "yes"])]),
        (
            "options_in_columns",
            "test.csv",
            [("tin", ["cup", "tin", "jug"]), ("cup", ["cup", "urn", "tin"])],
        ),
        ("target_scores", "task.json", [("tin", ["tin", "cup"]), ("cup", ["tin", "cup"])]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_layout_gives_its_answers_and_choices(name, file, expected):
    assert questions(name, file) == expected


def test_observers_after_a_babi_sentence_are_no_answer():
    rows = sample(case("babi_observer_column"), "stories")
    assert [(row["answer"], row["context"].count("\n") + 1) for row in rows] == [
        ("tin", 3),
        ("urn", 3),
    ]
    assert rows[0]["context"].endswith("Ben shifted the coin to the cup.")


def test_a_babi_question_may_list_its_choices(tmp_path):
    text = "1 Ann took the tin.\n2 What did Ann take?\ttin\t1\tcup|tin|jug\n"
    (row,) = rows_of(own_file(tmp_path, "a.txt", text))
    assert (row["answer"], row["choices"]) == ("tin", ["cup", "tin", "jug"])


def test_a_trace_gives_slices_and_a_tag_that_babi_cannot_give_is_refused(tmp_path):
    folder = shutil.copytree(CASES / "babi_no_tags_or_clusters", tmp_path / "case")
    file = folder / "manifest.toml"
    assert "asks for 'story', which the babi format cannot give" in refusal("audit", file)
    (folder / "other.txt").write_text((folder / "stories.txt").read_text().replace(".", ". ."))
    advice = sets("task.tag_fields=[]", "task.cluster_tag=''", f"task.train={folder}/other.txt")
    command = ["run", file, "--out", tmp_path / "out", *advice]

    def counts():
        rows = results(tmp_path / "out", split="stories", metric="accuracy")
        return {row["slice"]: int(row["count"]) for row in rows}

    tomnn(*command)
    assert counts()["question_type=first_order_tom"] == counts()["question_type=reality"] == 6
    assert counts()["story_type=false_belief"] == counts()["all"] == 18
    trace = folder / "stories.trace"
    trace.write_text(trace.read_text().replace("reality", "memory"))
    assert "a file of tags has changed" in tomnn(*command).stderr
    assert counts()["question_type=memory"] == 6
    trace.write_text("leave,reality,false_belief\n")
    assert "stories.trace: it has 1 lines for the 18 questions" in refusal(*command)


def test_hi_tom_takes_tags_beside_its_own():
    tags = sample(case("hi_tom_ignores_tag_fields"), "stories")[0]["tags"]
    assert tags.keys() == {"order", "story_length", "deception", "prompting_type", "sample_id"}
    assert tags["sample_id"] == 7
    assert "no field 'nope'" in refusal(
        "audit", case("hi_tom_ignores_tag_fields"), *sets('task.tag_fields=["nope"]')
    )


@needs_hi_tom
def test_hi_tom_as_lines_is_hi_tom_too(tmp_path):
    lines = write_records(tmp_path / "sample.jsonl", json.loads(HI_TOM.read_text())["data"])
    file = manifest(tmp_path, FILE_TASK)
    assert sample(file, "sample", *sets(f"task.test={lines}", "task.format=hi_tom")) == sample(
        file, "sample", *sets(f"task.test={HI_TOM}")
    )


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        *(
            ("babi_observer_column", f"task.{field}_field=x")
            for field in ("context", "prompt", "answer", "choices")
        ),
        ("babi_observer_column", "task.answer_is=index"),
        ("babi_observer_column", "task.separator=tab"),
        ("json_nan_from_pandas", "task.header=none"),
        ("hi_tom_ignores_tag_fields", "task.separator=tab"),
    ],
)
def test_an_option_that_the_format_cannot_honour_is_refused(name, setting):
    message = refusal("audit", case(name), *sets(setting))
    assert setting in message
    assert "leave it out" in message


@pytest.mark.parametrize(
    ("name", "content", "settings", "expected", "advice"),
    [
        (
            "a.csv",
            "It is in the tin.,Where?,tin\n",
            [],
            "their numbers from 1",
            ["task.context_field='1'", "task.prompt_field='2'", "task.answer_field='3'"],
        ),
        (
            "a.csv",
            "story,question,answer\nIt is in the tin.,Where?,tin\n",
            ["task.context_field='1'", "task.prompt_field='2'", "task.answer_field='3'"],
            'set task.header to "first_row"',
            ["task.header=first_row"],
        ),
        (
            "a.csv",
            "Well, now, it is in the tin.;Where?;tin\n",
            ["task.context_field='1'", "task.prompt_field='2'", "task.answer_field='3'"],
            "set task.separator",
            ["task.separator=semicolon"],
        ),
        (
            "a.jsonl",
            '{"context": "", "input": [{"role": "user", "content": "Where?"}], "answer": "tin"}',
            [],
            "set task.prompt_field to one of: context, input, answer",
            ["task.prompt_field=input"],
        ),
    ],
    ids=["no header", "header", "separator", "chat"],
)
def test_the_advice_of_a_refusal_works(tmp_path, name, content, settings, expected, advice):
    assert expected in refusal(*own_file(tmp_path, name, content, *settings))
    (row,) = rows_of(own_file(tmp_path, name, content, *settings, *advice))
    assert (row["prompt"], row["answer"]) == ("Where?", "tin")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"answer": ["tin", "cup"]}, "gives 2 right answers"),
        ({"answer": {"tin": 1, "cup": 1}}, "gives 2 right answers"),
        ({"answer": float("nan")}, "'answer' is empty"),
        ({"choices": "[tin, cup]"}, "write it as JSON"),
        ({"prompt": [{"role": "assistant", "content": "tin"}]}, "could give the answer away"),
    ],
    ids=range(5),
)
def test_an_ambiguous_record_is_refused(tmp_path, change, expected):
    good, other = errands([0, 1])
    text = f"{json.dumps(good)}\n{json.dumps(other | change)}"
    message = refusal(*own_file(tmp_path, "a.jsonl", text))
    assert "a.jsonl:2" in message
    assert expected in message


def test_test_labels_change_nothing_in_the_training_text():
    file = case("test_labels_change_training")
    one, other = (plan(file, *sets(f"task.test={file.parent / name}.jsonl"))[0] for name in "ab")
    assert one["tokens"] == other["tokens"]


def test_unicode_spaces_and_punctuation_end_a_word():
    file = case("unspaced_script")
    assert audit(file)["test"]["unseen_words"] == {}
    quoted = sets(f"task.train={file.parent}/plain.jsonl", f"task.test={file.parent}/curly.jsonl")
    assert audit(file, *quoted)["curly"]["unseen_words"].keys() == {"“", "”", "—"}
