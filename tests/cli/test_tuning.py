"""[tune], through the real program. tests/unit/search_test.cpp has its decisions."""

import json
import shutil
import signal

import pytest
from harness import (
    RECALL,
    TWO_RANKS,
    compare,
    differing,
    manifest,
    refusal,
    results,
    rows_in,
    sets,
    start,
    tomnn,
    wait_until,
)

RATE = "train.learning_rate"
TUNED = (
    RECALL
    + f"""
[variants.narrow]
[variants.wide]
model.width = 32

[tune]
"{RATE}" = [1e-5, 1e-4]
extensions = 1

[[sweep]]
seed = [0, 1]
"""
)


def trials(out, **wanted):
    return rows_in(out / "tuning.csv", **wanted)


def same_results(one, other):
    assert differing(one / "runs", other / "runs") == []
    assert trials(one) == trials(other)
    assert results(one) == results(other)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    tomnn("run", manifest(folder, TUNED), "--out", folder / "out")
    return folder / "out"


def test_one_seed_searches_and_all_run_at_its_best_value(out):
    for variant in ("narrow", "wide"):
        own = trials(out, variant=variant)
        assert [(row[RATE], row["seed"], row["added"]) for row in own] == [
            ("1e-05", "0", "false"),
            ("0.0001", "0", "false"),
            ("0.001", "0", "true"),
        ]
        best = max(
            own, key=lambda row: (float(row["validation_accuracy"]), -float(row["validation_loss"]))
        )
        assert [row for row in own if row["chosen"] == "true"] == [best]
        ran = {(row["seed"], row[RATE]) for row in results(out, variant=variant)}
        assert ran == {("0", best[RATE]), ("1", best[RATE])}
    assert "is at the edge of what was tried" in " ".join(tomnn("compare", out).stdout.split())


def test_no_trial_is_tested(out):
    assert len(list(out.glob("tuning/runs/*"))) == 6
    assert not list(out.glob("tuning/runs/*/predictions/*"))
    assert not any(b"test_p" in file.read_bytes() for file in out.glob("tuning/*/*/results.json"))


def test_the_chosen_trial_is_the_run_that_its_value_would_give(out, tmp_path):
    (chosen,) = trials(out, variant="narrow", chosen="true")
    file = manifest(tmp_path, RECALL)
    tomnn("run", file, "--out", tmp_path / "plain", *sets(f"{RATE}={chosen[RATE]}"))
    (run,) = out.glob("runs/narrow*seed-0")
    assert [row["value"] for row in results(out, run=run.name)] == [
        row["value"] for row in results(tmp_path / "plain")
    ]


def test_an_interrupted_search_goes_on_to_the_same_results(out, tmp_path):
    command = ["run", out.parent / "tiny.toml", "--out", tmp_path]
    process = start(*command)
    wait_until(lambda: any(tmp_path.glob("tuning/runs/*/results.json")), process)
    process.send_signal(signal.SIGTERM)
    assert "Interrupted while tuning" in process.communicate()[1]
    states = json.loads(tomnn("status", tmp_path, "--json").stdout)["runs"]
    assert "finished" in {run["state"] for run in states}
    tomnn("report", tmp_path)
    assert "There are no runs yet" in (tmp_path / "report.html").read_text()
    tomnn(*command)
    same_results(out, tmp_path)


def test_parts_and_ranks_give_the_same_results(out, tmp_path):
    command = ["run", out.parent / "tiny.toml", "--out"]
    for part in ("1/2", "0/2"):
        tomnn(*command, tmp_path / "parts", "--part", part)
    same_results(out, tmp_path / "parts")
    tomnn(*command, tmp_path / "ranks", program=TWO_RANKS)
    same_results(out, tmp_path / "ranks")


def test_more_seeds_search_no_more_and_a_new_grid_loses_no_run(out, tmp_path):
    shutil.copytree(out, tmp_path / "out")
    command = ["run", out.parent / "tiny.toml", "--out", tmp_path / "out"]
    said = tomnn(*command, *sets("sweep=[{seed=[2, 0, 1]}]")).stderr
    assert "trial" not in said
    assert {row["seed"] for row in results(tmp_path / "out")} == {"0", "1", "2"}
    before = set(tmp_path.glob("out/runs/*/model.safetensors"))
    tomnn(*command, *sets(f"tune.{RATE}=[2e-3]"))
    assert {row[RATE] for row in results(tmp_path / "out")} == {"0.002"}
    assert before < set(tmp_path.glob("out/runs/*/model.safetensors"))


def test_a_variant_without_a_search_is_named_and_best_chooses_among_all(out, tmp_path):
    shutil.copytree(out, tmp_path / "out")
    tomnn(
        "run", out.parent / "tiny.toml", "--out", tmp_path / "out", *sets("variants.fixed.tune={}")
    )
    said = " ".join(tomnn("compare", tmp_path / "out").stdout.split())
    assert "not tuned, at a rate of 0.001 (fixed)." in said
    assert len({row["runs"] for row in compare(tmp_path / "out", "--best=variant")}) == 1


def test_a_value_holds_through_the_stages_and_one_that_diverges_is_passed_over(tmp_path):
    text = RECALL + f'[tune]\n"{RATE}" = [1e-3, 1e20]\nextensions = 0\n'
    text += '[[stages]]\n"train.steps" = 5\n[[stages]]\n'
    tomnn("run", manifest(tmp_path, text), "--out", tmp_path / "out")
    assert [row["state"] for row in trials(tmp_path / "out")] == ["finished", "diverged"]
    ran = {(row["stage"], row[RATE]) for row in results(tmp_path / "out")}
    assert ran == {("1", "0.001"), ("2", "0.001")}


def test_if_every_value_diverges_nothing_is_chosen(tmp_path):
    file = manifest(tmp_path, RECALL + f'[tune]\n"{RATE}" = [1e20]\n')
    assert "try lower values" in tomnn("run", file, "--out", tmp_path / "out", code=1).stderr


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("tune.task.pairs=[2, 3]", "sweep this one"),
        ("tune.train.weight_decay=0.1", "needs a list of values"),
        ("tune.train.learning_rat=[0.1]", "learning_rate"),
        (f"tune.{RATE}=[0.1, -1]", "0 to 1e+30"),
        (f"sweep=[{{'{RATE}'=[0.1]}}]", "keep one"),
    ],
)
def test_a_bad_search_is_refused_before_any_trial(out, tmp_path, setting, message):
    command = ["run", out.parent / "tiny.toml", "--out", tmp_path / "out", *sets(setting)]
    assert message in refusal(*command)
    assert not (tmp_path / "out").exists()
