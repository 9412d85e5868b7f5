"""Equal sizes, and the tables and files of a comparison."""

import json
import re
import shutil
import statistics
import subprocess

import pytest
from harness import RECALL, compare, manifest, on_a_terminal, plan, refusal, results, sets, tomnn
from scipy import stats

VARIANTS = """
[variants.llama]
[variants.gru_50-50]
model = { plugin = "stack", mixers = ["gru"] }
[variants.lstm]
model = { plugin = "lstm", layers = 2 }
train.steps = 10

[[sweep]]
task.plugin = ["recall", "formal"]
[[sweep]]
seed = [0, 1, 2]
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison")
    text = RECALL.replace("[model]", "[model]\nparameters = 6000") + VARIANTS
    tomnn("run", manifest(folder, text), "--out", folder / "out", "--pdf")
    return folder / "out"


def test_every_model_reaches_a_size_or_says_why_not(tmp_path):
    models = "sweep=[{'model.plugin'=['llama', 'gpt2', 'canon', 'stack', 'lstm']}, "
    sizes = [9000, 100000, 2500000]
    runs = plan(manifest(tmp_path, RECALL), *sets(models + f"{{'model.parameters'={sizes}}}]"))
    assert [run["parameters"] for run in runs] == pytest.approx(5 * sizes, rel=0.03)
    for setting, message in (
        ("model.parameters=10", "is out of reach: the nearest that llama comes is"),
        ("model={parameters=9000, sized_by=['depth']}", "name the option"),
    ):
        assert message in refusal("plan", tmp_path / "tiny.toml", *sets(setting))


def test_sizing_keeps_a_models_shape_where_a_round_width_would_not(tmp_path):
    model = "model={plugin='stack', mixers=['lstm'], layers=4, heads=3, width=48, feed_forward=48}"
    sizes = list(range(30000, 90000, 10000))
    runs = plan(manifest(tmp_path, RECALL), *sets(model, f"sweep=[{{'model.parameters'={sizes}}}]"))
    assert [run["parameters"] for run in runs] == pytest.approx(sizes, rel=0.03)
    for run in runs:
        assert 1 / 3 <= run["sized"]["feed_forward"] / run["sized"]["width"] <= 3


def test_budgets_are_shown_and_each_inequality_is_named(out):
    rows = {row["variant"]: row for row in compare(out, "--table=budgets")[:3]}
    for row in rows.values():
        assert float(row["parameters"]) == pytest.approx(6000, rel=0.03)
        assert float(row["flops"]) > 0 and float(row["seconds"]) > 0
    width = {name: int(re.search(r"width=(\d+)", row["sized"])[1]) for name, row in rows.items()}
    keys_and_values = 2 * 2 * width["llama"] * float(rows["llama"]["state_length"])
    assert float(rows["llama"]["state"]) == keys_and_values
    assert float(rows["gru_50-50"]["state"]) == (1 + 4) * width["gru_50-50"]  # with its convolution
    assert float(rows["lstm"]["state"]) == 2 * 2 * width["lstm"]
    said = " ".join(tomnn("compare", out).stdout.split())
    assert "differ in layers: 2 (llama, lstm); 1 (gru_50-50)." in said
    assert "differ in steps: 20 (llama, gru_50-50); 10 (lstm)." in said
    assert "differ in size" not in said


def test_each_run_has_a_row_with_its_scores_its_version_and_its_machine(out):
    rows = compare(out, "--table=runs")
    assert len(rows) == 3 * 2 * 3
    for row in rows[:3]:
        (run,) = out.glob(f"runs/llama*recall*seed-{row['seed']}")
        (score,) = results(out, run=run.name, split="test_p4", slice="all", metric="accuracy")
        assert float(row["accuracy/test_p4"]) == float(score["value"])
        assert row["accuracy/test_l40"] == ""  # the other task's
        origin = json.loads((run / "provenance.json").read_text())
        for key in ("version", "commit", "processor", "threads"):
            assert row[key] == str(origin[key]) != ""
    assert float(compare(out, "--table=runs", "--metric=chance")[0]["chance/test_p4"]) == 1 / 8


def test_a_runs_row_has_what_tells_its_score_from_a_shortcut(tmp_path):
    settings = sets("train.steps=20", "evaluation={questions=256, splits=['test_k2']}")
    evaluators = sets("evaluators=['accuracy', 'shortcuts', {plugin='minimal_pairs', pairs=32}]")
    tomnn("run", "quickstart.toml", *settings, *evaluators, "--out", tmp_path / "out")
    (row,) = compare(tmp_path / "out", "--table=runs")

    def stored(**where):
        found = results(tmp_path / "out", split="test_k2", **where)
        return {one["slice"]: float(one["value"]) for one in found}

    assert float(row["best_shortcut/test_k2"]) == stored(metric="best_shortcut")["all"]
    assert float(row["presence_pairs/test_k2"]) == stored(metric="both_correct")["pair=presence"]
    rules = {name: value for name, value in stored(metric="agreement").items() if "rule=" in name}
    nearest = rules[f"rule={row['nearest_rule/test_k2']}"]
    assert float(row["agreement/test_k2"]) == nearest == max(rules.values()) > min(rules.values())


def test_the_runs_that_have_not_finished_are_one_warning(tmp_path):
    file = manifest(tmp_path, RECALL + "[[sweep]]\nseed = [0, 1, 2]\n")
    tomnn("run", file, "--part=0/3", "--out", tmp_path / "out")
    (warning,) = tomnn("compare", tmp_path / "out").stderr.splitlines()
    assert "2 runs are left out" in warning and warning.endswith("seed-1")


def test_a_run_that_two_versions_worked_on_names_both(out, tmp_path):
    shutil.copytree(out, tmp_path / "out")
    file = next(tmp_path.glob("out/runs/lstm*")) / "provenance.json"
    origin = json.loads(file.read_text())
    file.write_text(json.dumps(origin | {"earlier_attempts": [{"version": "1.6.0"}]}))
    (row,) = compare(file.parent, "--table=runs")
    assert row["version"] == f"1.6.0; {origin['version']}"


def test_a_label_does_not_repeat_the_name_that_a_manifest_shares_with_its_variant(out, tmp_path):
    tomnn(
        "run", manifest(tmp_path, RECALL + "[variants.mine]", "mine.toml"), "--out", tmp_path / "a"
    )
    rows = compare(tmp_path / "a", next(out.glob("runs/lstm*recall*")), "--table=runs")
    assert [row["setting"].split().count(row["variant"]) for row in rows] == [1, 1]
    assert rows[0]["setting"] == "mine"


def test_a_sized_run_is_rebuilt_at_its_size(out, tmp_path):
    run = next(out.glob("runs/llama*"))
    tomnn("evaluate", run, "--out", tmp_path / "again")
    scores = [row["value"] for row in results(out, run=run.name, evaluator="accuracy")]
    assert [row["value"] for row in results(tmp_path / "again", evaluator="accuracy")] == scores


def test_a_difference_is_over_seeds_on_every_task_and_never_surer_than_students(out):
    rows = compare(out, "--baseline=lstm")
    assert {(row["variant"], row["split"]) for row in rows} == {
        (variant, split)
        for variant in ("llama", "gru_50-50")
        for split in ("test_p4", "test_p8", "test_l40", "test_l100")
    }
    for row in rows:
        wanted = {"split": row["split"], "metric": "accuracy", "slice": "all"}
        ours, theirs = (
            [float(one["value"]) for one in results(out, variant=name, **wanted)]
            for name in (row["variant"], "lstm")
        )
        gap = statistics.mean(ours) - statistics.mean(theirs)
        assert float(row["difference"]) == pytest.approx(gap)
        if len({one - other for one, other in zip(ours, theirs, strict=True)}) > 1:
            student = stats.ttest_rel(ours, theirs)
            low, high = student.confidence_interval()
            assert float(row["low"]) <= max(-1, low) and float(row["high"]) >= min(1, high)
            assert float(row["p"]) >= student.pvalue
    assert "did you mean 'lstm'" in refusal("compare", out, "--baseline=lsmt")
    pooled = [row for row in compare(out, "--paired") if row["seed"] == "all"]
    assert len(pooled) == len(rows)


def test_tables_fit_a_terminal(out):
    for flags in ([], ["--paired"], ["--table=ranking"], [out]):
        assert max(map(len, tomnn("compare", out, *flags).stdout.splitlines())) <= 100


def test_the_report_opens_with_the_ranking(out):
    page = (out / "report.html").read_text()
    opening = page[page.index("<body>") : page.index("<h2>")]
    for task in ("recall", "formal"):
        ranked = [row for row in compare(out, "--table=ranking") if row["task"] == task]
        best = max(ranked, key=lambda row: float(row["accuracy"]))
        assert f"On {task}, {best['variant']} ranks first" in opening
    assert "3 seeds are too few to tell" in opening
    assert opening.count("<figure") == 1


def test_each_figure_is_also_a_pdf_as_wide_as_a_column(out):
    figures = {file.stem for file in out.glob("figures/*.svg")}
    assert {"ranking", "families", "compute", "curves"} <= figures
    for name in figures:
        pdf = (out / f"figures/{name}.pdf").read_bytes()
        assert re.search(rb"/MediaBox ?\[0 0 234 ", pdf)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex on PATH")
def test_the_table_compiles_unedited_and_fits_the_page(out, tmp_path):
    table = (out / "figures/table.tex").read_text()
    assert table == tomnn("compare", out, "--format=latex").stdout
    assert "\ngru\\_50-50 & 6" in table or "\ngru\\_50-50 & 5" in table
    others = tomnn("compare", out, "--format=latex", "--baseline=llama").stdout
    (tmp_path / "paper.tex").write_text(
        "\\documentclass{article}\\setlength{\\textwidth}{5.5in}\\begin{document}\n"
        + "".join(f"\\begin{{table}}\\centering\n{one}\\end{{table}}\n" for one in (table, others))
        + "\\end{document}\n"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "Overfull" not in log


def test_a_sweep_on_a_terminal_has_one_bar_with_the_time_left(tmp_path):
    sweep = sets("sweep=[{seed=[0, 1, 2]}]")
    command = ["run", manifest(tmp_path, RECALL), "--out", tmp_path / "out", *sweep]
    _, said = on_a_terminal(*command, env={"TERM": "xterm"})
    bars = re.findall(r"\[(=*) *\] (\d) of 3, about \d+s left", said)
    assert {ended for _, ended in bars} >= {"0", "1"}
    assert bars == sorted(bars)
