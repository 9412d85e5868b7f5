import csv
import io
import json
import shutil

import pytest
from harness import (
    BROKEN,
    TINY,
    accuracy,
    compare,
    contents,
    differing,
    json_lines,
    manifest,
    plan,
    refusal,
    results,
    sets,
    tomnn,
)

SWEEP = TINY + (
    '[[sweep]]\n"model.plugin" = ["llama", "gpt2"]\nmodel.layers = [1, 2]\n'
    "[[sweep]]\nseed = [0, 1]\n"
)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    tomnn("run", manifest(folder, SWEEP), "--out", folder / "out", "--jobs=2")
    return folder


def test_keys_of_an_axis_move_together_and_axes_cross(swept):
    places = {
        (row["model.plugin"], row["model.layers"], row["seed"]) for row in results(swept / "out")
    }
    assert places == {
        ("llama", "1", "0"),
        ("llama", "1", "1"),
        ("gpt2", "2", "0"),
        ("gpt2", "2", "1"),
    }
    assert len(plan(swept / "tiny.toml", *sets("seed=5"))) == 2


def test_jobs_change_no_byte(swept, tmp_path):
    tomnn("run", swept / "tiny.toml", "--out", tmp_path)
    assert differing(swept / "out", tmp_path) == []


def test_finished_runs_are_skipped_and_more_seeds_are_added(swept, tmp_path):
    out = shutil.copytree(swept / "out", tmp_path / "out")
    before = contents(out / "runs")
    more = manifest(tmp_path, SWEEP.replace("[0, 1]", "[1, 2]"))
    assert "Skipping 2 of 4" in tomnn("run", more, "--out", out).stderr
    assert {row["seed"] for row in results(out)} == {"0", "1", "2"}
    assert before.items() <= contents(out / "runs").items()


def test_a_single_run_can_grow_into_a_sweep(tmp_path):
    tomnn("run", manifest(tmp_path), "--out", tmp_path / "out")
    grown = tomnn(
        "run",
        manifest(tmp_path),
        "--out",
        tmp_path / "out",
        *sets('sweep=[{"model.width"=[16,32]}]'),
    )
    assert "Skipping 1 of 2" in grown.stderr
    assert {row["model.width"] for row in results(tmp_path / "out")} == {"16", "32"}


def test_a_changed_manifest_is_refused_by_key(swept):
    before = contents(swept / "out")
    message = refusal(
        "run",
        swept / "tiny.toml",
        "--out",
        swept / "out",
        *sets("train.steps=30", "model.width=32", "seed=9"),
    )
    assert "model.width (was 16, now 32); train.steps (was 20, now 30)" in message
    assert contents(swept / "out") == before


def test_a_changed_data_file_is_refused_and_a_moved_one_is_not(tmp_path):
    for name, word in (("a.txt", "pen"), ("b.txt", "pen"), ("c.txt", "cup")):
        (tmp_path / name).write_text(word)
    command = ["run", manifest(tmp_path), "--out=out"]
    tomnn(*command, *sets("task.objects_file=a.txt"), cwd=tmp_path)
    assert "Skipping" in tomnn(*command, *sets("task.objects_file=b.txt"), cwd=tmp_path).stderr
    assert "task.objects_file (was" in refusal(
        *command, *sets("task.objects_file=c.txt"), cwd=tmp_path
    )


def test_plugins_whose_defaults_differ_can_be_swept_again(tmp_path):
    text = '[task]\nplugin = "recall"\n[train]\nsteps = 1\n[evaluation]\nquestions = 4\n'
    file = manifest(tmp_path, text + '[[sweep]]\n"model.plugin" = ["llama", "faulty_model"]')
    for expected in ("finished (2 of 2)", "Skipping 2 of 2"):
        said = tomnn("run", file, cwd=tmp_path, env={"TOMNN_PLUGIN_PATH": str(BROKEN)}).stderr
        assert expected in said


def test_one_word_swaps_the_model_and_each_variation_gets_a_folder(tmp_path):
    for change in (
        "model.plugin=canon",
        "model.plugin=lstm",
        "task.test_orders=[1,2,3,4]",
        "task.plugin=recall",
    ):
        assert "test_" in tomnn("run", manifest(tmp_path), *sets(change), cwd=tmp_path).stdout
    assert len(list((tmp_path / "results").iterdir())) == 4


def test_compare_averages_over_seeds_in_every_format(swept):
    out = swept / "out"
    rows = csv.DictReader(io.StringIO(tomnn("compare", out, "--format=csv").stdout))
    (row,) = (row for row in rows if row["runs"].startswith("gpt2") and row["split"] == "test_k2")
    scores = [accuracy(out, "test_k2", seed=seed, **{"model.plugin": "gpt2"}) for seed in "01"]
    mean = sum(scores) / 2
    assert float(row["value"]) == pytest.approx(mean)
    margin = 12.7062 * abs(scores[0] - scores[1]) / 2
    assert (float(row["low"]), float(row["high"])) == pytest.approx(
        (max(0, mean - margin), min(1, mean + margin)), abs=1e-4
    )
    for form, mark in (
        ("text", "chance / best shortcut"),
        ("markdown", "|--:|"),
        ("latex", r"\begin{tabular}"),
    ):
        printed = tomnn("compare", out, f"--format={form}").stdout
        assert mark in printed
        assert f"{100 * mean:.1f}" in printed
    assert "there are accuracy" in refusal("compare", out, "--metric=f1")


def test_paired_differences_are_those_of_the_saved_predictions(swept):
    out = swept / "out"
    rows = list(
        csv.DictReader(io.StringIO(tomnn("compare", out, "--paired", "--format=csv").stdout))
    )
    assert [row["seed"] for row in rows] == 3 * ["0"] + 3 * ["1"] + 3 * ["all"]
    for row in rows:
        seeds = row["seed"].replace("all", "01")
        gpt2, llama = (
            sum(accuracy(out, row["split"], seed=seed, **{"model.plugin": name}) for seed in seeds)
            / len(seeds)
            for name in ("gpt2", "llama")
        )
        assert float(row["difference"]) == pytest.approx(gpt2 - llama)
        assert float(row["low"]) <= gpt2 - llama <= float(row["high"])


def test_a_settings_row_is_over_all_its_seeds_with_the_mastered_ones_beside_it(swept, tmp_path):
    out = shutil.copytree(swept / "out", tmp_path / "out")
    file = next(out.glob("runs/*gpt2*seed-1/results.json"))
    stored = json.loads(file.read_text())
    stored["training"]["validation_accuracy"] = 0.995
    file.write_text(json.dumps(stored))
    lines = [line for line in tomnn("compare", out).stdout.splitlines() if " of 2 " in line]
    assert [line.split("   ")[0] for line in lines] == [
        "llama layers=1 (not mastered)",
        "gpt2 layers=2",
        "  mastered seeds",
    ]
    assert ["1 of 2" in line for line in lines] == [False, False, True]
    scores = [accuracy(out, "test_k2", seed=seed, **{"model.plugin": "gpt2"}) for seed in "01"]
    rows = {row["runs"]: row for row in compare(out) if row["split"] == "test_k2"}
    assert float(rows["gpt2 layers=2"]["value"]) == pytest.approx(sum(scores) / 2)
    assert float(rows["gpt2 layers=2 (mastered seeds)"]["value"]) == scores[1] != scores[0]

    file.rename(file.with_name("error.txt"))
    assert "gpt2 layers=2 (not mastered, without 1 failed)" in tomnn("compare", out).stdout


def test_report_rebuilds_the_same_files(swept, tmp_path):
    out = shutil.copytree(swept / "out", tmp_path / "out")
    (out / "report.html").unlink()
    shutil.rmtree(out / "figures")
    tomnn("report", out)
    assert differing(out, swept / "out") == []


def test_shuffled_labels_leave_nothing_to_learn_but_the_choices(tmp_path):
    learner = sets(
        "model.plugin=canon",
        "model.width=64",
        "model.heads=4",
        "train.steps=300",
        "train.batch_size=128",
        "train.learning_rate=3e-3",
    )
    tomnn(
        "run",
        manifest(tmp_path),
        "--out",
        tmp_path / "out",
        *learner,
        *sets("train.shuffle_labels=true"),
    )
    losses = [
        line["loss"]
        for line in json_lines((tmp_path / "out/runs/seed-0/metrics.jsonl").read_text())
    ]
    assert 1.08 < sum(losses[-5:]) / 5 < 1.2  # log 3 is 1.099
