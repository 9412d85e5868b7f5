import json

import pytest
from harness import (
    FILE_TASK,
    HI_TOM,
    QUICKSTART,
    manifest,
    needs_hi_tom,
    refusal,
    results,
    sample,
    sets,
    tomnn,
)

EXPECTED = [
    ("Zoë hid it, twice.", "Where?", "box", ["box", "old bag"]),
    ('He said "no".\nThen left.', "Where?", "old bag", ["box", "old bag"]),
]
RECORDS = [
    dict(zip(("context", "prompt", "answer", "choices"), row, strict=True)) for row in EXPECTED
]
CSV = (
    'context,prompt,answer\n"Zoë hid it, twice.",Where?,box\n"He said ""no"".\n'
    'Then left.",Where?,old bag\n'
)
SEMICOLONS = (
    'Context; PROMPT ;Answer;\nZoë hid it, twice.;Where?;box ;\n\n;;;\n"He said '
    '""no"".\nThen left.";Where?;old bag;\n'
)


def read(folder, name, content, *settings):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [
        "sample",
        manifest(folder, FILE_TASK),
        "--split=train",
        "--json",
        *sets(f"task.train={folder / name}", *settings),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", "\n\n".join(map(json.dumps, RECORDS))),
        ("a.json", json.dumps(RECORDS, indent=1).encode("utf-16")),
        ("a.json", json.dumps({"version": 1, "data": RECORDS})),
        ("a.csv", CSV),
        ("a.csv", CSV.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.csv", 'My "data, 2nd try\n\n' + SEMICOLONS),
        ("a.txt", SEMICOLONS.replace(";", "\t").encode("utf-16")),
        (
            "a.csv",
            CSV.replace("answer", "answer,choices")
            .replace("box", "box,box | old bag")
            .replace("?,old bag", "?,old bag,\"['box', 'old bag']\""),
        ),
    ],
    ids=[
        "jsonl",
        "utf-16 json",
        "wrapped json",
        "csv",
        "windows csv",
        "title and semicolons",
        "utf-16 tabs",
        "choices",
    ],
)
def test_each_way_of_saving_gives_the_same_questions(tmp_path, name, content):
    rows = map(json.loads, tomnn(*read(tmp_path, name, content)).stdout.splitlines())
    assert [
        (row["context"], row["prompt"], row["answer"], row["choices"]) for row in rows
    ] == EXPECTED


def test_babi_questions_get_the_story_so_far(tmp_path):
    text = (
        "1 Ann left.\n2 Where is Ann?\tout\t1\n3 Ann came back.\n4 Where is Ann? "
        "\tin\t3\n1 Bo left.\n2 Where is Bo?\tout\n"
    )
    rows = map(json.loads, tomnn(*read(tmp_path, "a.txt", text)).stdout.splitlines())
    assert [(row["context"], row["answer"]) for row in rows] == [
        ("Ann left.", "out"),
        ("Ann left.\nAnn came back.", "in"),
        ("Bo left.", "out"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.jsonl", json.dumps(RECORDS[0]) + "\n{oops}\n", "a.jsonl:2: not valid JSON"),
        (
            "a.jsonl",
            '{"q": 1}\n{"q": 2}',
            "a.jsonl:1: no field 'prompt'; set task.prompt_field to one of: q",
        ),
        ("a.json", "[" * 100_000 + "]" * 100_000, "limit of 64"),
        ("a.csv", CSV + "a,b,c,d\n", "a.csv:5: 4 fields where the header has 3"),
        ("a.csv", CSV + "a,b,\n", "a.csv:5: 'answer' is empty"),
        ("a.csv", CSV + '"a,b,c\n', "a.csv:5: a quoted field never ends"),
        ("a.csv", "context,prompt,answer,Answer\n", "two columns are called 'Answer'"),
        ("a.csv", "story,question,label\n", "set task.prompt_field"),
        ("a.csv", CSV.encode("cp1252"), "a.csv:2: this is not valid UTF-8"),
        ("a.txt", "1 Ann left.\n2 Where is Ann? out\n", "a.txt:2: a question needs a tab"),
        ("a.csv", "\n", "holds no questions"),
    ],
    ids=range(11),
)
def test_what_cannot_be_read_is_refused_with_its_place(tmp_path, name, content, expected):
    assert expected in refusal(*read(tmp_path, name, content))


def test_an_input_past_the_length_limit_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("context,prompt,answer\n" + "a " * 20_000 + ",b,c\n")
    assert "limit of 16384" in refusal(
        "plan", manifest(tmp_path, FILE_TASK), *sets("task.train=a.csv"), cwd=tmp_path
    )


def test_mapped_fields_train_and_tags_become_slices(tmp_path):
    rows = "".join(f"{n % 5} then {n % 3},first?,{n % 5},{'ab'[n % 2]}\n" for n in range(15))
    held_out = rows.replace(" then ", " then then ") + "zebra,first?,0,a\n"
    longer = rows.replace(" then ", " then then then ")
    for name, lines in (("train", rows + longer), ("held out", held_out)):
        (tmp_path / f"{name}.csv").write_text("story,q,label,kind\n" + lines)
    mapping = sets(
        "task.train=train.csv",
        "task.test=held out.csv",
        "task.context_field=story",
        "task.prompt_field=q",
        "task.answer_field=label",
        'task.tag_fields=["kind"]',
        "train.steps=200",
        "train.learning_rate=0.01",
    )
    said = tomnn("run", manifest(tmp_path, FILE_TASK), "--out=out", *mapping, cwd=tmp_path).stderr
    assert '1 of 16 questions have a word never seen in training: "zebra" (1)' in said
    (row,) = results(tmp_path / "out", split="held_out", slice="kind=b", metric="accuracy")
    assert (row["value"], row["count"]) == ("1", "7")


def test_an_exported_split_reads_back_unchanged(tmp_path):
    exported = tomnn("sample", QUICKSTART, "--split=hard_k2", "--json").stdout
    (tmp_path / "hard_k2.jsonl").write_text(exported)
    again = tomnn(
        "sample",
        manifest(tmp_path, FILE_TASK),
        "--split=hard_k2",
        "--json",
        *sets("task.test=hard_k2.jsonl"),
        cwd=tmp_path,
    )
    assert again.stdout == exported
    assert exported.count("\n") == 1024


def test_audit_finds_each_planted_fault(tmp_path):
    def write(name, *rows):
        lines = (
            json.dumps({"context": c, "prompt": p, "answer": a, "choices": ["x", "y"]})
            for c, p, a in rows
        )
        (tmp_path / name).write_text("\n".join(lines))

    write("train.jsonl", ("a", "p", "x"), ("b", "p", "y"))
    write("test.jsonl", ("a", "p", "x"), ("b", "a", "x"), ("new", "p", "x"), ("new", "p", "z"))
    command = [
        "audit",
        manifest(tmp_path, FILE_TASK),
        *sets("task.train=train.jsonl", "task.test=test.jsonl"),
    ]
    train, test = json.loads(tomnn(*command, "--json", cwd=tmp_path).stdout)["splits"]
    assert train["findings"] == []
    assert (test["shared_questions"], test["shared_contexts"]) == ({"train": 1}, {"train": 2})
    assert (test["duplicates"], len(test["conflicts"]), test["outside_choices"]) == (1, 1, 1)
    assert (test["answers"], test["unseen_words"]) == ({"x": 3, "z": 1}, {"new": 2, "z": 1})
    assert test["shortcuts"]["commonest_answer"] == 0.75
    tomnn(*command, "--strict", code=1, cwd=tmp_path)


def test_near_misses_in_spelling_are_merged_or_reported(tmp_path):
    command = read(
        tmp_path,
        "a.csv",
        "context,prompt,answer,k\na,p,box,1\nb,p,Box.,1.0\n",
        'task.tag_fields=["k"]',
    )
    assert [json.loads(line)["tags"] for line in tomnn(*command).stdout.splitlines()] == [
        {"k": 1}
    ] * 2
    assert '"Box." and "box" count as different' in tomnn("audit", command[1], *command[4:]).stdout
    assert "a.jsonl:1: not valid JSON" in refusal(*read(tmp_path, "a.jsonl", "# note\n{}\n"))


@needs_hi_tom
def test_hi_tom_is_cleaned_and_its_22_contradictions_are_found(tmp_path):
    file = manifest(tmp_path, FILE_TASK)
    rows = sample(file, "sample", *sets(f"task.test={HI_TOM}"))
    assert len(rows) == 204
    assert all(row["answer"] in row["choices"] for row in rows)
    assert not any(
        "***" in row["context"] or "Read the" in row["context"] or row["context"][0].isdigit()
        for row in rows
    )
    assert {row["tags"]["order"] for row in rows} == {0, 1, 2, 3, 4}
    (split,) = json.loads(tomnn("audit", file, "--json", *sets(f"task.test={HI_TOM}")).stdout)[
        "splits"
    ]
    ids = [row["sample_id"] for row in json.loads(HI_TOM.read_text())["data"]]
    assert len(split["conflicts"]) == 22
    assert {42, 342} in [
        {ids[pair["index"]], ids[pair["other_index"]]} for pair in split["conflicts"]
    ]


@needs_hi_tom
def test_a_trained_run_is_scored_on_hi_tom_with_its_unknown_words_counted(tmp_path):
    tomnn("run", manifest(tmp_path), "--out", tmp_path / "out")
    scored = tomnn(
        "evaluate",
        tmp_path / "out/runs/seed-0",
        *sets("task.plugin=file", f"task.test={HI_TOM}", "evaluation.questions=0"),
    )
    assert "204 of 204 questions have a word never seen in training" in scored.stderr
    assert scored.stdout.splitlines()[1].split()[:3] == ["sample", "204", "0.0"]
