import csv
import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import RECALL, TINY, WITH_SVG, manifest, sets, tomnn

HOSTILE = ["<script>alert(1)</script>", "=1+1", "a_b%", "../x"]
EVALUATORS = (
    'evaluators=["accuracy", "shortcuts", {plugin="minimal_pairs", pairs=8}, '
    '{plugin="probe", scenes=8}, {plugin="attention", questions=1}, '
    '{plugin="head_removal", questions=4}, {plugin="patching", pairs=1}]'
)
MEASURE = Path(__file__).with_name("measure_report.html")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "=names.txt").write_text("\n".join(HOSTILE))
    text = f'name = "{HOSTILE[0]}"\n' + TINY.replace(
        "hard_questions = 0", 'names_file = "=names.txt"\ntest_orders = [1, 2, 3, 4]'
    )
    tomnn(
        "run",
        manifest(folder, text + '[[sweep]]\n"model.width" = [16, 32]\n[[sweep]]\nseed = [0, 1]'),
        "--out",
        folder / "out",
        *sets("evaluation={questions=512, every=10}", EVALUATORS, 'task.pair_kinds=["move"]'),
        env=WITH_SVG,
    )
    return folder / "out"


def test_the_report_stands_alone_and_its_figures_are_files_too(out):
    page = (out / "report.html").read_text()
    assert "default-src 'none'" in page
    assert not re.search(r"\b(src|href)=", re.sub(r"(?s)<script>.*?</script>", "", page))
    for heading in (
        "Accuracy per structure",
        "Accuracy against size",
        "Learning curves",
        "Sample stories",
        "Accuracy against order",
        "Accuracy against model.width",
        "Accuracy against steps",
        "Agreement with each rule",
        "Minimal pairs",
        "Linear probes",
        "Activation patching",
        "Questions of order 2, which training does not ask",
        "<td>model.width</td><td>16; 32</td>",
        "Figure 4",
        "From a graph to a scene",
    ):
        assert heading in page
    labels = {
        file.stem: {node.text for node in ElementTree.parse(file).iter() if node.text}
        for file in out.glob("figures/*.svg")
    }
    assert {"structure", "accuracy (%)", "held out", "chance", "k3"} <= labels["structures"]
    assert "parameters" in labels["sizes"]
    for figure in ("scores", "families", "history", "curves"):
        assert {f"width={width} (not mastered)" for width in (16, 32)} <= labels[figure]
    assert "they have the word &quot;thinks&quot;" in page
    assert {"step", "training loss"} <= labels["curves"]
    assert page.count('"heldOut":true') == 8
    assert page.count('"heldOut":false') == 112 + 1  # and the graph of the example


def test_latex_has_words_for_keys_and_splits(out):
    table = tomnn("compare", out, "--format=latex").stdout
    assert "& Order 2 & Order 3 & Order 4 " in table
    assert "& Hard, order 2 " in table
    assert "\nwidth 32 (not mastered) &" in table


def test_another_task_gets_no_figure_of_the_paper_and_none_that_is_empty(tmp_path):
    sweep = sets('sweep=[{"model.width"=[8, 16]}]', "train.steps=0")
    tomnn("run", manifest(tmp_path, RECALL), "--out", tmp_path / "out", *sweep, env=WITH_SVG)
    figures = {file.stem for file in tmp_path.glob("out/figures/*.svg")}
    assert figures == {"scores", "families", "by-model.width", "sizes", "ranking"}
    page = (tmp_path / "out/report.html").read_text().partition("<script>")[0]
    assert "Accuracy against pairs" in page
    assert "paper" not in page


@pytest.fixture(scope="module")
def in_a_browser(out):
    """What measure_report.html finds, for each width."""
    browser = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if not browser:
        pytest.skip("no Chromium on PATH")
    shutil.copy(MEASURE, out.parent / "measure.html")
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run "
        "--disable-background-networking --disable-component-update --disable-sync"
    )
    command = [
        browser,
        *flags.split(),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        f"--user-data-dir={out.parent / 'profile'}",
        "--allow-file-access-from-files",
        "--virtual-time-budget=5000",
        "--dump-dom",
        (out.parent / "measure.html").as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    found = json.loads(html.unescape(re.search(r'id="found">(.*?)</pre>', dom)[1]))
    assert set(found) == {"1280", "390", "375"}
    return found.values()


def test_in_a_browser_all_is_drawn_and_nothing_overlaps_overflows_or_runs(in_a_browser):
    for seen in in_a_browser:
        assert seen["drawn"] == seen["panels"] > 20
        assert (seen["clashes"], seen["overflow"], seen["scripts"]) == ([], 0, 2)
        assert seen["title"] == HOSTILE[0]


def test_in_a_browser_tables_sort_and_filter_series_hide_and_points_tell(in_a_browser):
    for seen in in_a_browser:
        rising, falling = seen["sorted"]
        assert rising == sorted(rising) == falling[::-1] != falling
        assert 0 < len(seen["filtered"]) < len(rising)
        assert all("test_k2" in row for row in seen["filtered"])
        before, hidden, again = seen["marks"]
        assert before == again > hidden > 0
        assert re.fullmatch(
            r"width=\d+.*\naccuracy \(%\): [\d.]+ \([\d.]+ to [\d.]+\)", seen["tip"]
        )
        first, second = seen["mistakes"]
        assert len(first) == len(second) == 6 and first != second


def test_hostile_names_stay_text_in_every_file_and_folder_name(tmp_path):
    work = tmp_path / "work"
    work.mkdir()
    rows = [
        {"context": "a", "prompt": "b", "answer": name, **dict.fromkeys(HOSTILE, name)}
        for name in HOSTILE
    ]
    (work / "data.json").write_text(json.dumps(rows))
    (work / "train.json").write_text(json.dumps([row | {"prompt": "a b"} for row in rows]))
    task = (
        '[task]\nplugin = "file"\ntrain = "train.json"\ntest = "data.json"\ntag_fields '
        f"= {json.dumps(HOSTILE)}\n"
    )
    sweep = f'[[sweep]]\n"task.cluster_tag" = {json.dumps(HOSTILE)}\n'
    tomnn(
        "run",
        manifest(work, 'name = "../../x"\n' + task + TINY[TINY.index("[model]") :] + sweep),
        cwd=work,
        env=WITH_SVG,
    )
    assert os.listdir(tmp_path) == ["work"]
    (out,) = (work / "results").iterdir()
    assert all(re.fullmatch(r"\w[\w.-]*", run.name) for run in (out / "runs").iterdir())
    with (out / "results.csv").open() as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert "'=1+1" in cells
    assert not any(cell.startswith("=") for cell in cells)
    assert HOSTILE[0] not in (out / "report.html").read_text()
    for file in out.glob("figures/*.svg"):
        assert "<script" not in file.read_text()
    assert r"a\_b\%" in tomnn("compare", out, "--format=latex").stdout
