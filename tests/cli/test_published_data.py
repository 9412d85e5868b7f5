"""Data in the containers and layouts that it is published in. All of it is invented."""

import bz2
import gzip
import io
import json
import lzma
import shutil
import tarfile
import zipfile

import openpyxl
import pandas
import pytest
from harness import (
    FILE_TASK,
    RUN,
    errands,
    manifest,
    predictions,
    refusal,
    results,
    sample,
    sets,
    tomnn,
    write_records,
)

ROWS = [
    {"context": f'Zoë said "{word}",\nand hid it.', "prompt": "Where?", "answer": word}
    for word in ("urn", "NA", "007", "null")
]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS).encode()
FRAME = pandas.DataFrame(ROWS)


def command(folder, path, *settings):
    file = manifest(folder, f"[task]\nplugin = 'file'\ntrain = '{path}'\n" + "\n".join(settings))
    return ["sample", file, "--split=train", "--json"]


def read(folder, path, *settings, keys=("context", "prompt", "answer")):
    lines = tomnn(*command(folder, path, *settings)).stdout.splitlines()
    return [{key: json.loads(line)[key] for key in keys} for line in lines]


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def tarred(members):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


SHEET = [["A title"], [], list(ROWS[0]), *(list(row.values()) for row in ROWS)]
CONTAINERS = {
    "a.jsonl.gz": gzip.compress(LINES),
    "gzip_by_another_name.jsonl": gzip.compress(LINES.decode().encode("utf-16")),
    "a.csv.bz2": bz2.compress(FRAME.to_csv(index=False).encode()),
    "a.json.xz": lzma.compress(FRAME.to_json().encode()),
    "a.parquet": FRAME.to_parquet(),
    "a.xlsx": workbook(data=SHEET),
    "a.zip": zipped({"a/README.md": "hi", "__MACOSX/._a": b"\0", "a/a.gz": gzip.compress(LINES)}),
    "a.tgz": tarred({"./a/LICENSE": b"mine", "./a/b.jsonl": LINES}),
    **{
        f"{orient}.json": FRAME.to_json(orient=orient).encode()
        for orient in ("split", "table", "index")
    },
    "named_rows.json": FRAME.set_axis(list("wxyz")).to_json().encode(),
    "lists.json": json.dumps(FRAME.to_dict("list")).encode(),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_gives_the_same_questions(tmp_path, name):
    (tmp_path / name).write_bytes(CONTAINERS[name])
    assert read(tmp_path, name) == ROWS


def test_a_frame_of_many_rows_is_read_in_its_order(tmp_path):
    rows = [{"context": "", "prompt": f"{row}?", "answer": f"a{row % 3}"} for row in range(20000)]
    pandas.DataFrame(rows).to_json(tmp_path / "a.json")
    assert read(tmp_path, "a.json") == rows


def test_what_is_damaged_or_too_large_once_unpacked_is_named(tmp_path):
    bomb = gzip.compress(b" " * (1 << 24)) * 65
    for name, content, message in [
        ("a.gz", CONTAINERS["a.jsonl.gz"][:-9], "a.gz: it is damaged, cut short"),
        ("b.gz", bomb, "b.gz: unpacked, it is larger than the limit of 1024 MiB"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(99), "save it as a plain .xlsx"),
        ("a.zip", zipped({"b.jsonl": LINES + b"{"}), "a.zip/b.jsonl:5: not valid JSON"),
    ]:
        (tmp_path / name).write_bytes(content)
        assert message in refusal(*command(tmp_path, name))
    assert "needs Python" in refusal(*command(tmp_path, "a.zip"), env={"TOMNN_PYTHON": "/none"})


def test_a_folder_or_a_glob_is_one_split_with_a_tag_for_its_files(tmp_path):
    folder = tmp_path / "set [v2]"
    write_records(folder / "shards/test-1.jsonl", ROWS[2:])
    write_records(folder / "shards/test-0.jsonl", ROWS[:2])
    (folder / "shards/.DS_Store").write_bytes(b"\0")
    (folder / "shards/README.md").write_text("hi")
    for path, split in [("shards/", "shards"), ("**/test-*.jsonl", "test"), ("*/*", None)]:
        file = manifest(folder.parent, f"task = {{plugin='file', test='set [v2]/{path}'}}")
        rows = sample(file, split or "set__v2_")
        assert [(row["answer"], row["tags"]["file"]) for row in rows] == [
            (row["answer"], f"test-{at // 2}") for at, row in enumerate(ROWS)
        ]
    assert "does not exist" in refusal(*command(folder, "shards/*.csv"))


@pytest.mark.parametrize("name", ["all", "all.zip", "all.xlsx"])
def test_the_files_of_several_splits_are_never_joined(tmp_path, name):
    members = {"data/x_test.jsonl": b"{}", "data/x_train.jsonl": LINES}
    (tmp_path / "all.zip").write_bytes(zipped(members))
    (tmp_path / "all.xlsx").write_bytes(workbook(Test=[["no"]], Train=SHEET))
    shutil.unpack_archive(tmp_path / "all.zip", tmp_path / "all")
    message = refusal(*command(tmp_path, name))
    assert "several splits" in message
    assert read(tmp_path, json.loads(message.split("\n    train = ")[1])) == ROWS


KEY = {"context": "", "prompt": "Where?", "answer": "tin"}
CHAT = [{"role": "user", "content": "Where?"}, {"role": "assistant", "content": "tin"}]
NEEDS_LINES = {
    "renamed": {"a.csv": "Question,Label\nWhere?,tin\n"},
    "nested": {"a.jsonl": {"data": {"question": "Where?"}, "answers": {"text": ["tin"]}}},
    "questions": {"a.jsonl": {"qa": [{"question": "Where?", "answer": "tin"}]}},
    "deep questions": {"a.jsonl": {"parts": [{"context": "", "qas": [KEY]}]}},
    "chat": {"a.jsonl": {"messages": CHAT}},
    "sharegpt": {
        "a.jsonl": {
            "conversations": [{"from": "human", "value": "Where?"}, {"from": "gpt", "value": "tin"}]
        }
    },
    "worked": {"a.jsonl": KEY | {"answer": "Not the urn.\n#### tin"}},
    "boxed": {"a.jsonl": KEY | {"answer": "So $\\boxed{tin}$, as {x}."}},
    "in and out": {"a.txt": "IN: Where? OUT: tin\r\n\r\n"},
    "twins": {"a.src": "Where?\n", "a.tgt": "tin\n"},
    "labels": {"a.jsonl": {"context": "", "prompt": "Where?"}, "a-labels.lst": "tin\n"},
}


@pytest.mark.parametrize("layout", NEEDS_LINES)
def test_a_file_that_needs_options_is_refused_with_the_very_lines_to_add(tmp_path, layout):
    for name, content in NEEDS_LINES[layout].items():
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
    first = next(iter(NEEDS_LINES[layout]))
    lines = refusal(*command(tmp_path, first)).split("Add to [task]:\n")[1]
    assert read(tmp_path, first, lines) == [KEY]


@pytest.mark.parametrize(
    ("choices", "answer", "kind"),
    [
        ({"text": ["urn", "tin, old"], "label": ["1", "2"]}, "2", "letter"),
        ([{"label": "B", "text": "urn"}, {"label": "A", "text": "tin, old"}], "A", "letter"),
        ({"text": ["urn", "tin, old"], "label": ["A", "B"]}, "B", "text"),
        (["(A) urn", "(B) tin, old"], "(B)", "text"),
        (["A)urn", "B)tin, old"], "B)tin, old", "text"),
        ("A. urn, B. tin, old", "tin, old", "text"),
        ("a ) urn , b ) tin, old", "b", "letter"),
        (["urn", "tin, old"], 2.0, "number"),
    ],
)
def test_choices_lose_their_letters(tmp_path, choices, answer, kind):
    write_records(tmp_path / "a.jsonl", [KEY | {"choices": choices, "answer": answer}])
    assert read(tmp_path, "a.jsonl", f"answer_is = '{kind}'", keys=("choices", "answer")) == [
        {"choices": ["urn", "tin, old"], "answer": "tin, old"}
    ]


def test_labels_from_one_get_the_very_line_too(tmp_path):
    rows = [KEY | {"choices": ["urn", "tin"], "answer": number} for number in (1, 2)]
    file = write_records(tmp_path / "a.jsonl", rows)
    line = '\n    answer_is = "number"\n'
    assert refusal("score", file, "--command=true", cwd=tmp_path).endswith(line)
    assert refusal(*command(tmp_path, file, "answer_is = 'index'")).endswith(line)


def test_any_field_may_be_a_dotted_path_and_where_keeps_some_tags(tmp_path):
    rows = [
        {"a.b": "", "q": {"text": [word, "no"]}, "answer": 51.0, "meta": {"family": word}}
        | {"options": [{"text": "51"}, {"text": "52"}]}
        for word in ("x", "y")
    ]
    write_records(tmp_path / "a.jsonl", rows)
    fields = ["context_field='a.b'", "prompt_field='q.text.0'", "choices_field='options.text'"]
    fields += ["tag_fields=['meta.family']"]
    keys = ("prompt", "answer", "tags")
    assert read(tmp_path, "a.jsonl", *fields, "where=['meta.family=y']", keys=keys) == [
        {"prompt": "y", "answer": "51", "tags": {"meta.family": "y"}}
    ]
    message = refusal(*command(tmp_path, "a.jsonl", *fields, "where=['meta.family=z']"))
    assert "is one of: x, y" in message


@pytest.mark.parametrize(
    ("files", "setting", "message"),
    [
        ({"a.tgt": "1\n"}, "answers_suffix='.tgt'", "a.src:2: its answer would be line 2"),
        ({"a.tgt": "1\n2\n3\n"}, "answers_suffix='.tgt'", "3 answers for the 2 questions"),
        ({"a.tgt": "1\n\n2\n"}, "answers_suffix='.tgt'", "which is empty or missing"),
        ({}, "answers_suffix='.tgt'", "no such other file"),
        ({}, r"line_pattern='(?P<prompt>x) (?<answer>\d)'", "a.src:2: task.line_pattern does not"),
        ({"a.src": "x\xa01\n"}, "line_pattern='(?<prompt>x) (?<answer>1)'", "a no-break space"),
        ({}, "line_pattern='(?<prompt>.*'", "is no regular expression"),
        ({}, "line_pattern='(?<prompt>.*)'", "needs the groups"),
    ],
)
def test_lines_that_do_not_fit_are_refused(tmp_path, files, setting, message):
    for name, content in ({"a.src": "x 1\ny 2\n"} | files).items():
        (tmp_path / name).write_text(content)
    assert message in refusal(*command(tmp_path, "a.src", setting))


def test_a_validation_share_takes_whole_stories_whatever_the_seed(tmp_path):
    rows = [
        row | {"prompt": prompt} for prompt in ("Where?", "And?") for row in errands(range(100))
    ]
    file = command(tmp_path, write_records(tmp_path / "a.jsonl", rows), "validation_share=0.1")[1]
    train, validation = (sample(file, split) for split in ("train", "validation"))
    assert (len(train), len(validation)) == (180, 20)
    assert not {row["context"] for row in train} & {row["context"] for row in validation}
    assert sample(file, "validation", *sets("seed=5")) == validation
    assert "does not go with" in refusal(
        "audit", file, *sets(f"task.validation={tmp_path}/a.jsonl")
    )


def test_a_run_is_known_by_every_file_of_a_set_and_an_archive_has_them_all(tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    for name, numbers in (("part-0", range(9)), ("part-1", range(9, 18))):
        (data / f"{name}.src").write_text("".join(f"{n} {n % 3}\n" for n in numbers))
        (data / f"{name}.tgt").write_text("".join(f"r{n % 3}\n" for n in numbers))
    (data / "private.txt").write_text("not for the archive")
    (data / "b.zip").write_bytes(zipped({"in/test.src": "x 1\nx 2\n", "in/test.tgt": "r1\nr2\n"}))
    task = "train = 'data/part-*.src'\ntest = 'data/b.zip/in/test.src'\nanswers_suffix = '.tgt'\n"
    file = manifest(tmp_path, FILE_TASK.replace("[model]", task + "[model]"))
    run = ["run", file, "--out", tmp_path / "out"]
    tomnn(*run)
    assert [row["answer"] for row in predictions(tmp_path / "out" / RUN, "test")] == ["r1", "r2"]
    tomnn("pack", tmp_path / "out", "--out", tmp_path / "out.tgz")
    with tarfile.open(tmp_path / "out.tgz") as archive:
        assert not any("private" in name for name in archive.getnames())

    (data / "part-1.tgt").write_text("r0\n" * 9)
    assert "task.train" in refusal(*run)
    shutil.rmtree(data)
    tomnn("reproduce", tmp_path / "out.tgz", "--out", tmp_path / "again", "--threads=1")
    assert results(tmp_path / "again") == results(tmp_path / "out")
