"""The report card of a suite."""

import json
import shutil
import tomllib

import pytest
from harness import PYTHON, ROOT, accuracy, estimate, manifest, refusal, rows_in, sets, tomnn

SUITE = """
[card.baselines]
Recurrent = { plugin = "stack", mixers = ["gru"], convolution = 0 }
Attentive = { plugin = "llama", heads = 2 }

[model]
plugin = "stack"
mixers = ["gru"]
loops = 2
parameters = 4000

[train]
steps = 150
batch_size = 128
learning_rate = 2e-2

[evaluation]
questions = 512

[variants]
"<i>tracking".task = { plugin = "group", group = "Z2", train_length = 8, test_lengths = [8, 32] }
recall.task = { plugin = "mqar", vocabulary = 32, length = 16, test_scales = [] }
recall.train.steps = 1
permuting = { task = { plugin = "group", train_length = 8, test_lengths = [8] }, train.steps = 1 }
"""


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("card")
    ran = tomnn("run", manifest(folder, SUITE), "--out", folder / "out", "--rerun-baselines")
    return folder / "out", ran.stdout


def with_stored(first, folder, *settings, **options):
    shutil.copy(first[0] / "card.json", folder)
    file = manifest(folder, f'card.results = "card.json"\n{SUITE}')
    return tomnn("run", file, "--out", folder / "out", *sets(*settings), **options).stdout


def test_baselines_get_the_suites_terms_and_none_of_the_models_options(first):
    out, printed = first
    rows = rows_in(out / "card.csv")
    assert len(rows) == 12
    for row in rows:
        source = out if row["role"] == "own" else out / "baselines" / row["model"]
        assert float(row["accuracy"]) == accuracy(source, row["split"], variant=row["skill"])
        assert abs(int(row["parameters"]) - 4000) <= 120
        assert row["version"] in tomnn("--version").stdout
        assert row["differs_in"] == ""
        bar = max(
            float(row["chance"]),
            estimate(source, row["split"], "best_shortcut", variant=row["skill"])["high"],
        )
        assert (row["verdict"] in ("yes", "partly")) == (float(row["low"]) > bar)
    for resolved in (out / "baselines/Recurrent/runs").glob("*/resolved.toml"):
        assert "\nloops = 1\n" in resolved.read_text()
    assert "stack (mixers gru) can do: <i>tracking." in printed
    assert "stack (mixers gru) cannot do: recall; permuting." in printed
    assert rows_in(out / "card.csv", model="Attentive", split="test_l32")[0]["verdict"] != "yes"
    page = (out / "report.html").read_text()
    assert "can do: &lt;i&gt;tracking." in page
    assert "<i>" not in page
    for folder in (out, out / "baselines/Attentive"):  # a skill is a task, and is not ranked
        assert "ranks first" not in (folder / "report.html").read_text()


def test_stored_baselines_stand_beside_a_python_model_and_are_not_trained(first, tmp_path):
    model = f"model.plugin={ROOT / 'experiments/python/model.py'}:Net"
    printed = with_stored(first, tmp_path, model, env=PYTHON)
    card = tmp_path / "out/card.csv"
    assert rows_in(card, role="baseline") == rows_in(first[0] / "card.csv", role="baseline")
    assert {row["model"] for row in rows_in(card, role="own")} == {"model.py:Net"}
    assert not (tmp_path / "out/baselines").exists()
    assert "--rerun-baselines" not in printed

    (tmp_path / "card.json").unlink()
    before = card.read_text()
    card.unlink()
    tomnn("report", tmp_path / "out")
    assert card.read_text() == before


def test_a_baseline_on_other_terms_is_marked_and_one_of_another_task_is_left_out(first, tmp_path):
    printed = with_stored(first, tmp_path, "train.steps=2", "variants.recall.task.pairs=3")
    rows = rows_in(tmp_path / "out/card.csv", role="baseline")
    assert {(row["skill"], row["differs_in"]) for row in rows} == {
        ("<i>tracking", "train.steps"),
        ("permuting", "train.steps"),
    }
    assert f"({100 * float(rows[0]['accuracy']):.1f})" in printed
    assert "no score with these settings of recall" in " ".join(printed.split())

    (tmp_path / "card.json").unlink()
    tomnn("reproduce", tmp_path / "out", "--out", tmp_path / "again")
    assert rows_in(tmp_path / "again/card.csv") == rows_in(tmp_path / "out/card.csv")


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("card.results=gone.json", "gone.json"),
        ("card.results=tiny.toml", "is not a card.json"),
        ("card.result=card.json", "did you mean"),
        ("card.baselines.Third.width=8", "Third has no model"),
        ("card.baselines=llama", "card.baselines"),
        ("card.baselines.Attentive.widht=8", "model.width"),
    ],
)
def test_a_card_that_cannot_be_made_is_refused_before_training(tmp_path, setting, words):
    file = manifest(tmp_path, SUITE)
    command = ["run", file, "--out", "out", "--rerun-baselines", *sets(setting)]
    assert words in refusal(*command, cwd=tmp_path)
    assert not (tmp_path / "out").exists()


def test_there_must_be_baselines_to_rerun(tmp_path):
    assert "[card.baselines.NAME]" in refusal("run", manifest(tmp_path), "--rerun-baselines")


def test_the_shipped_baselines_are_of_the_shipped_suite_in_all_but_what_this_changes(tmp_path):
    changes = sets("train.steps=0", "tune={}", "evaluation.questions=1", "model.plugin=llama")
    tomnn("run", ROOT / "experiments/suite.toml", "--out", tmp_path, *changes)
    rows = rows_in(tmp_path / "card.csv", role="baseline")
    assert len(rows) == 4 * len(rows_in(tmp_path / "card.csv", role="own"))
    assert {row["differs_in"] for row in rows} == {"train.learning_rate train.steps"}
    stored = json.loads((ROOT / "experiments/suite.json").read_text())["baselines"]
    suite = tomllib.loads((ROOT / "experiments/suite.toml").read_text())
    rates = ", ".join(map(str, suite["tune"]["train.learning_rate"]))
    for entry in stored:
        train = suite["train"] | suite["variants"][entry["skill"]]["train"]
        assert int(entry["terms"].get("train.steps", 1000)) == train["steps"]
        assert entry["terms"]["train.learning_rate"] == f"the best of {rates}"
