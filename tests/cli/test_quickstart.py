import json
import re
import shlex

import pytest
from harness import (
    PYTHON,
    QUICKSTART,
    ROOT,
    accuracy,
    differing,
    json_lines,
    manifest,
    on_a_terminal,
    plan,
    refusal,
    results,
    sample,
    sets,
    tomnn,
)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quickstart")
    printed = tomnn("run", QUICKSTART, cwd=folder)
    return folder / "results" / "quickstart", printed


def test_it_masters_first_order_and_prints_every_order(trained):
    out, printed = trained
    assert accuracy(out, "test_k1") >= 0.99
    for order in (1, 2, 3):
        (line,) = (
            line for line in printed.stdout.splitlines() if line.startswith(f"test_k{order}")
        )
        assert f"{100 * accuracy(out, f'test_k{order}'):.1f}" in line
    assert "best shortcut" in printed.stdout
    assert "warning" not in printed.stderr
    assert (
        "they have the word &quot;thinks&quot;, and training has not"
        in (out / "report.html").read_text()
    )
    assert "\x1b" not in printed.stderr


def test_the_readme_shows_what_it_prints_and_explains_each_column_and_split(trained):
    readme = (ROOT / "README.md").read_text()
    shown, printed = readme.split("\n\n```\n")[1].split("```")[0], trained[1].stdout
    number = re.compile(r"(?<![\w.])\d+(?:\.\d+)?")
    assert number.sub("N", shown).split() == number.sub("N", printed).split()
    for ours, theirs in zip(number.findall(printed), number.findall(shown), strict=True):
        # Processors round differently, so one may stop a validation sooner or later.
        slack = 0.5 if "." in theirs else 100 if theirs == "300" else 0
        assert float(ours) == pytest.approx(float(theirs), abs=slack)
    header, *rows = shown.split("\n\n")[0].splitlines()
    for name in re.split(r"  +", header) + [row.split()[0][:-1] + "N" for row in rows]:
        assert f"| `{name}` |" in readme


def test_gpt2_keeps_the_head_that_it_needs_on_seeds_where_a_blunter_start_loses_it(tmp_path):
    swap = sets("model.plugin=gpt2", "sweep=[{seed=[5, 9, 14]}]", "task.test_orders=[1]")
    tomnn("run", QUICKSTART, *swap, *sets("evaluation.questions=64"), "--out", tmp_path)
    steps = [float(row["value"]) for row in results(tmp_path, metric="steps_to_mastery")]
    assert len(steps) == 3 and max(steps) <= 300


def test_the_readme_has_the_manifest_of_its_comparison():
    text = (ROOT / "experiments/architectures.toml").read_text()
    assert text.partition("\n")[2] in (ROOT / "README.md").read_text()


def test_the_tutorial_runs_as_written(tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text()
    manifest(tmp_path, page.split("```toml\n")[1].split("```")[0], "first.toml")
    commands = re.findall(r"^    tomnn (.*)", page, re.MULTILINE)
    assert len(commands) >= 4
    shorter = sets("train.steps=20", "evaluation.questions=32")
    for words in map(shlex.split, commands):
        more = [*shorter, "--out=results/" + words[1][:-5]] if words[0] == "run" else []
        printed = tomnn(*words, *more, cwd=tmp_path).stdout
    assert "transformer" in printed
    assert "hybrid" in printed


def test_the_folder_is_as_documented_and_predictions_give_the_scores(trained):
    out, _ = trained
    run = out / "runs" / "seed-0"
    header = (out / "results.csv").read_text().splitlines()[0]
    assert header == "run,seed,evaluator,split,slice,metric,value,count,low,high"
    assert json.loads((run / "provenance.json").read_text())["threads"] == 1
    curve = json_lines((run / "metrics.jsonl").read_text())
    mastered = [point for point in curve if point.get("validation_accuracy", 0) >= 0.998]
    assert mastered == curve[-1:]
    predictions = json_lines((run / "predictions" / "test_k2.jsonl").read_text())
    right = [row["prediction"] == row["answer"] for row in predictions]
    assert sum(right) / len(right) == accuracy(out, "test_k2")
    slices = {row["slice"] for row in results(out, split="test_k2", metric="accuracy")}
    assert slices == {"all", "order=2", *(f"structure={number}" for number in range(112, 120))}


def test_ask_answers_a_story_and_reports_words_it_never_saw(trained):
    run = trained[0] / "runs" / "seed-0"
    (question,) = sample(QUICKSTART, "test_k1", "--count=1")
    asked = tomnn("ask", run, "--context", question["context"], "--prompt", question["prompt"])
    assert asked.stdout.split()[0] == question["answer"]
    assert '"Zaphod" (1)' in tomnn("ask", run, "--context", "Zaphod", "--prompt", "is in").stderr
    assert "runs/seed-0" in refusal("ask", trained[0], "--context", "a", "--prompt", "b")


def test_evaluate_adds_orders_and_evaluators_and_leaves_the_run_alone(trained, tmp_path):
    out, _ = trained
    run = out / "runs" / "seed-0"
    before = (run / "results.json").read_bytes()
    evaluators = 'evaluators=["accuracy", "minimal_pairs", "calibration", "probe"]'
    tomnn(
        "evaluate",
        run,
        "--out",
        tmp_path,
        *sets("task.test_orders=[2,4]", evaluators, "evaluators.probe.save_states=true"),
    )
    assert accuracy(tmp_path, "test_k2") == accuracy(out, "test_k2")
    assert 0 < accuracy(tmp_path, "test_k4") < 1
    probes = {
        row["metric"]: float(row["value"])
        for row in results(tmp_path, slice="belief_asked/layer=2")
    }
    assert probes["probe_accuracy"] > probes["untrained_accuracy"]
    assert (tmp_path / "runs/seed-0/evaluators/probe/states.safetensors").exists()
    assert (run / "results.json").read_bytes() == before
    assert "belongs to the training" in refusal("evaluate", run, *sets("model.width=32"))
    assert "would overwrite" in refusal("evaluate", run, "--out", out)


def test_the_same_manifest_and_its_resolved_form_give_the_same_bytes(tmp_path):
    tomnn("run", manifest(tmp_path), "--out", tmp_path / "a")
    tomnn("run", tmp_path / "a/runs/seed-0/resolved.toml", "--out", tmp_path / "b")
    others = differing(tmp_path / "a", tmp_path / "b")
    assert {name.partition("/")[0] for name in others} == {"reproduction"}  # the manifests


@pytest.mark.parametrize(("wording", "words"), [("paper", {"thinks": 32}), ("statement", {})])
def test_only_the_papers_wording_has_an_untrained_word(tmp_path, wording, words):
    tomnn("run", manifest(tmp_path), "--out", tmp_path, *sets(f"task.wording={wording}"))
    splits = json.loads((tmp_path / "runs/seed-0/results.json").read_text())["splits"]
    assert [split["unseen_words"] for split in splits if split["name"] == "test_k2"] == [words]


def test_training_stops_at_a_validation_accuracy_or_after_its_epochs(tmp_path):
    def curve(target):
        out = tmp_path / str(target)
        settings = sets(f"train.stop_at_accuracy={target}", "train.validate_every=5")
        tomnn(
            "run",
            file,
            "--out",
            out,
            *settings,
            *sets("train.steps=100", "train.learning_rate=0.02", "train.validation_questions=200"),
        )
        return json_lines((out / "runs/seed-0/metrics.jsonl").read_text())

    file = manifest(tmp_path)
    whole = curve(0)
    best = max(whole[:-1], key=lambda point: point["validation_accuracy"])
    assert 5 < best["step"] < whole[-1]["step"] == 100
    assert curve(best["validation_accuracy"]) == whole[: whole.index(best) + 1]
    assert plan(file, *sets("train.epochs=0.5"))[0]["steps"] == 1306368 * 4 // 2 // 18


def test_the_paper_is_planned_exactly():
    (run,) = plan(ROOT / "experiments/paper/main.toml")
    assert run["parameters"] == 373_867_520
    assert (run["splits"]["train"], run["splits"]["test_k3"]) == (1_306_368, 93_312)
    assert (run["facts"]["templates"], run["facts"]["structures"]) == (5, 120)
    assert run["steps"] == 20 * 1_306_368 // 512
    assert len(plan(ROOT / "experiments/paper/sizes.toml")) == 12 * 7


# Those that need transformers are in the wheel's tests, and in test_transformers.py.
SHIPPED = [
    file
    for file in (ROOT / "experiments").rglob("*.toml")
    if file.parent.name != "python" and file.stem != "pretraining"
]


@pytest.mark.parametrize("file", sorted(SHIPPED), ids=lambda file: file.stem)
def test_every_shipped_manifest_plans(file):
    assert all(run["parameters"] > 0 for run in plan(file, *sets("seed=0"), env=PYTHON))


def test_a_terminal_gets_a_bar_and_no_color_is_obeyed(tmp_path):
    def on_terminal(out, env):
        warned = sets("task.hold_out=names")
        command = ["run", manifest(tmp_path), "--out", tmp_path / out, *warned]
        printed, shown = on_a_terminal(*command, env=env)
        assert printed.startswith("split")
        return shown

    shown = on_terminal("a", {})
    assert "[================] 0s left  20/20  loss" in shown
    assert "\x1b[1;33m" in shown
    assert "\x1b[1;33m" not in on_terminal("b", {"NO_COLOR": "1"})
