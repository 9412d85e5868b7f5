"""tomnn pack, and tomnn reproduce where nothing else of the original is left."""

import re
import shutil
import tarfile

import pytest
from harness import BUILD, FILE_TASK, RECALL, errands, manifest, refusal, sets, tomnn, write_records

EXPERIMENT = """
extends = "base.toml"
task = { train = "data/a 'b'.jsonl", validation = "data/valid.jsonl", test = ["data/test.jsonl"] }
tune = { "train.learning_rate" = [1e-3, 1e-2], extensions = 0 }
sweep = [{ seed = [0, 1] }]

[variants.built_in]
[variants.mine]
model.plugin = "my_model"
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reproduce")
    work = folder / "work"
    for name, numbers in {
        "a 'b'": range(60),
        "valid": range(60, 80),
        "test": range(80, 99),
    }.items():
        write_records(work / f"data/{name}.jsonl", errands(numbers))
    (work / "plugins").mkdir()
    plugin = BUILD / "plugins/my_model.so"
    shutil.copy(plugin, work / "plugins")
    shutil.copytree(plugin.with_suffix(".source"), work / "plugins/my_model.source")
    manifest(work, FILE_TASK, "base.toml")
    changes = sets("train.steps=12", "plugin_path=['plugins']")
    tomnn("run", manifest(work, EXPERIMENT), "--out", folder / "out", *changes, cwd=work)
    tomnn("pack", "out", cwd=folder)
    shutil.rmtree(work)
    return folder


def counts_in(printed):
    """Of all numbers: how many there are, and how many are the same."""
    found = re.search(r"Of (\d+) numbers in results.csv, (\d+) are", " ".join(printed.split()))
    return int(found[1]), int(found[2])


def test_an_archive_alone_gives_every_number_again(folder, tmp_path):
    with tarfile.open(folder / "out.tar.gz") as archive:
        names = {name.rpartition("/")[2] for name in archive.getnames()}
    assert {"manifest.toml", "a 'b'.jsonl", "my_model.so", "my_model.cpp"} <= names
    numbers, same = counts_in(tomnn("reproduce", folder / "out.tar.gz", cwd=tmp_path).stdout)
    assert numbers == same > 20
    tomnn("pack", tmp_path / "results/out_again", "--out", tmp_path / "second.tar.gz")


def test_a_number_that_does_not_come_back_is_named(folder, tmp_path):
    changes = sets("task.values=2", "evaluation.questions=512")
    tomnn("run", manifest(tmp_path, RECALL), "--out", tmp_path / "out", *changes)
    for file in tmp_path.glob("out/reproduction/*/*.toml"):
        file.write_text(file.read_text().replace('"task.values" = 2', '"task.values" = 32'))
    printed = tomnn("reproduce", tmp_path / "out", "--out", tmp_path / "again", code=1).stdout
    assert re.search(r"test_p4 .* differs", printed)


def test_what_cannot_be_packed_or_reproduced_is_refused(folder, tmp_path):
    assert "has gone since" in refusal("pack", folder / "out", "--out", tmp_path / "a.tar.gz")
    assert "is left alone" in refusal("pack", "out", cwd=folder)
    assert "the original itself" in refusal("reproduce", "out", "--out", "out", cwd=folder)
    whole = (folder / "out.tar.gz").read_bytes()
    (tmp_path / "cut.tar.gz").write_bytes(whole[: len(whole) // 2])
    assert "is no archive" in refusal("reproduce", "cut.tar.gz", "--out", "new", cwd=tmp_path)
    assert [file.name for file in tmp_path.rglob("*") if file.is_file()] == ["cut.tar.gz"]
