"""The Python package, with the real pandas."""

import io
import os
import random
import shutil
import signal
import tomllib

import numpy as np
import pandas as pd
import pytest
from harness import BUILD, ROOT, RUN, TINY, checkpoints, errands, manifest, write_records
from respondent import last_named

import tomnn
from tomnn.manifest import assignments

SETTINGS = tomllib.loads(TINY)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{BUILD / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("TOMNN_NO_SVG", "1")


def test_a_sweep_from_a_dict_gives_frames_that_join(monkeypatch):
    monkeypatch.setattr("sys.stderr", notebook := io.StringIO())
    sweep = [{"model.width": np.array([16, 32]), "model.initialization": ["normal", "kaiming"]}]
    output = tomnn.run(SETTINGS | {"sweep": sweep}, set={"seed": np.int64(3)})
    assert "step 20/20" in notebook.getvalue()
    assert output == tomnn.load("results/experiment")

    keys = ["run", "seed", "model.width", "model.initialization"]
    scores = output.results.query("split == 'test_k2' and slice == 'all' and metric == 'accuracy'")
    answers = output.predictions("test_k2")
    joined = scores.merge(answers.groupby(keys, as_index=False)["correct"].mean(), on=keys)
    assert list(joined["model.width"]) == [16, 32]
    assert list(joined["value"]) == list(joined["correct"])

    questions = tomnn.sample(SETTINGS, split="test_k2", count=32, set={"seed": 3})
    for column in ("id", "context", "prompt", "answer"):
        assert list(answers[column]) == 2 * list(questions[column])
    losses = output.history.query("split == 'train' and metric == 'loss'").merge(scores[keys])
    assert list(losses["step"]) == [10, 20, 10, 20]


def test_compare_gives_each_table_as_a_frame():
    variants = {"007": {}, "None": {"model.width": 32}}
    output = tomnn.run(SETTINGS | {"variants": variants, "sweep": [{"seed": [0, 1]}]})
    scores = output.results.query("split == 'test_k2' and slice == 'all' and metric == 'accuracy'")
    means = scores.groupby("variant")["value"].mean()
    gaps = tomnn.compare(output, baseline="007").set_index(["variant", "split"])["difference"]
    assert gaps["None", "test_k2"] == pytest.approx(means["None"] - means["007"])
    assert list(tomnn.compare(output.path).query("split == 'test_k2'")["value"]) == list(means)
    assert list(tomnn.compare(output, table="budgets")["variant"]) == list(variants)
    with pytest.raises(tomnn.InputError, match=r"no \[tune\]"):
        tomnn.compare(output, table="tuning")


def test_text_stays_text_and_paths_start_here(tmp_path):
    choices = ["007", "None", "1e3"]
    rows = [
        row | {"choices": choices, "answer": choices[at % 3]}
        for at, row in enumerate(errands(range(9)))
    ]
    data = write_records(tmp_path / 'a "b" é.jsonl', rows).relative_to(tmp_path)
    output = tomnn.score(
        {"task": {"plugin": "file", "test": [data]}}, lambda batch: ["007"] * len(batch)
    )
    (split,) = set(output.results["split"])
    answers = output.predictions(split)
    assert list(answers["answer"]) == [row["answer"] for row in rows]
    assert list(answers["context"]) == [row["context"] for row in rows]
    data.unlink()
    with pytest.warns(UserWarning, match="cannot be told again"):
        assert output.predictions(split)["context"].isna().all()


def test_any_values_come_back_from_their_toml():
    draw = random.Random(0)

    def text():
        return "".join(draw.choices("a.\"'\\\n\t\x00\x7f =#é李😀", k=draw.randrange(6)))

    def value(depth):
        kinds = [text, draw.random, lambda: draw.randrange(-9, 9), lambda: draw.random() < 0.5]
        nested = [lambda: [value(depth - 1) for _ in range(2)], lambda: {text(): value(depth - 1)}]
        return draw.choice(kinds + nested * (depth > 0))()

    for _ in range(300):
        table = {text(): value(3) for _ in range(3)}
        assert repr(tomllib.loads("\n".join(assignments(table)))) == repr(table)
    with pytest.raises(TypeError, match=r"train\.steps is None"):
        tomnn.run({"train": {"steps": None}})


def test_errors_are_exceptions_with_the_programs_message(tmp_path):
    with pytest.raises(tomnn.InputError, match=r"model\.widht.*did you mean"):
        tomnn.run(manifest(tmp_path), set={"model.widht": 8})
    with pytest.raises(tomnn.Error, match="NaN or infinite") as caught:
        tomnn.run(SETTINGS, set={"train.learning_rate": 1e30}, out="out")
    assert not isinstance(caught.value, tomnn.InputError)
    with pytest.raises(tomnn.InputError, match="it has none yet"):
        tomnn.load("out").predictions("test_k2")
    with pytest.raises(tomnn.InputError, match="not an output folder"):
        tomnn.load(tmp_path)


def test_ctrl_c_saves_and_the_same_call_resumes(tmp_path, monkeypatch):
    class Notebook(io.StringIO):
        def write(self, text):
            if "training on" in text:
                os.kill(os.getpid(), signal.SIGINT)
            return super().write(text)

    for _ in range(2):
        monkeypatch.setattr("sys.stderr", notebook := Notebook())
        with pytest.raises(KeyboardInterrupt):
            tomnn.run(SETTINGS, set={"train.steps": 10**7, "train.checkpoint_every": 0}, out="out")
        assert checkpoints(tmp_path / "out" / RUN)
        assert "interrupted and saved" in notebook.getvalue()
    assert "resuming from step" in notebook.getvalue()


def test_a_named_function_is_scored_and_keeps_its_answers_through_its_own_exception():
    asked, limit = [], [64]

    def model(questions):
        if len(asked) >= limit[0]:
            raise ZeroDivisionError
        asked.extend(question["id"] for question in questions)
        return (
            np.array([[last_named(q) == choice for choice in q["choices"]] for q in questions])
            * 0.9
        )

    settings = SETTINGS | {"evaluators": [{"plugin": "shortcuts"}]}
    with pytest.raises(ZeroDivisionError):
        tomnn.score(settings, model, out="out", name="mine")
    limit[0] = 10**6
    rows = tomnn.score(settings, model, out="out", name="mine").results
    assert set(rows.query("slice == 'rule=last_named' and metric == 'agreement'")["value"]) == {1}
    assert len(asked) == len(set(asked)) > 64


@pytest.mark.parametrize("out", [None, "out"])
def test_one_function_around_two_models_gives_each_its_own_score(out):
    def scored(model):
        return tomnn.score(SETTINGS, lambda batch: [model(q) for q in batch], out=out)

    def right(output):
        return output.predictions("test_k1")["correct"].mean()

    with pytest.raises(ZeroDivisionError):  # after two batches of wrong answers
        left = iter(range(64, -1, -1))
        scored(lambda q: 1 / next(left) and min(set(q["choices"]) - {last_named(q)}))
    first = scored(last_named)
    assert right(first) == 1
    assert right(scored(lambda q: q["choices"][0])) < 0.7
    assert out or right(first) == 1


@pytest.mark.parametrize("whole", [list, pd.DataFrame])
def test_a_series_of_probabilities_keeps_its_labels(whole):
    def votes(batch):
        return whole(
            [
                pd.Series([last_named(q)] * 5 + q["choices"]).value_counts(normalize=True)
                for q in batch
            ]
        )

    answers = tomnn.score(SETTINGS, votes, batch=1).predictions("test_k1")
    assert answers["correct"].all()


def test_an_empty_swept_value_is_the_same_in_every_frame():
    tomnn.run(SETTINGS, out="base")
    output = tomnn.run(SETTINGS | {"sweep": [{"train.start_from": ["", "base/runs/seed-0"]}]})
    keys = ["run", "seed", "train.start_from"]
    assert output.results.groupby(keys).ngroups == 2
    assert output.results.merge(output.curves[keys].drop_duplicates())["run"].nunique() == 2


def test_an_edited_function_does_not_get_the_old_ones_answers():
    tomnn.score(SETTINGS, lambda batch: [q["choices"][0] for q in batch], out="out")
    tomnn.score(SETTINGS, lambda batch: [q["choices"][0] for q in batch], out="out")
    with pytest.raises(tomnn.InputError, match=r"model\.source"):
        tomnn.score(SETTINGS, lambda batch: [q["choices"][1] for q in batch], out="out")


def test_a_function_may_give_no_answer():
    results = tomnn.score(SETTINGS, lambda batch: [None] * len(batch), out="out").results
    whole = results[results["slice"] == "all"].groupby("metric")["value"]
    assert (whole.max()["accuracy"], whole.min()["unparsed"]) == (0, 1)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda batch: ["moon"] * len(batch), "outside its choices"),
        (lambda batch: [True] * len(batch), "answered true"),
        (lambda batch: batch[1:], "one reply for each"),
        (lambda batch: None, "returned None"),
    ],
)
def test_a_bad_reply_is_an_exception(function, message):
    with pytest.raises(tomnn.InputError, match=message):
        tomnn.score(SETTINGS, function)


def test_a_folder_of_version_1_loads(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/v1", tmp_path / "v1")
    for index in (tmp_path / "v1").glob("**/tomnn.json"):
        output = tomnn.load(index.parent)
        assert len(output.history) > 0
        for file in output.path.glob("runs/*/predictions/test_k2.jsonl"):
            assert output.predictions(file.stem)["context"].str.contains("exited").all()
            return
    pytest.fail("the fixture has no such predictions")
