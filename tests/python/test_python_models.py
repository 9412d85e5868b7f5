"""Python plugins of every kind, under the host's trainer."""

import json
import os
import shutil
import signal
from array import array

import pytest
from harness import (
    PYTHON,
    TOMNN,
    TWO_RANKS,
    WITH_SVG,
    accuracy,
    checkpoints,
    differing,
    estimate,
    json_lines,
    predictions,
    results,
    sets,
    tensors,
    wait_until,
    weight_gap,
)
from harness import tomnn as without_python
from python_harness import project, refusal, start, tomnn, variants

from tomnn import load

NOISY = 'task.plugin = "mine.py:Last"\nmodel.plugin = "mine.py:Noisy"\n'
STACK = (
    "model = { plugin = 'stack', mixers = ['attention', 'mine.py:Averages'], gain = 0.5, "
    "width = 8, heads = 2, feed_forward = 8 }"
)
SWEEP = NOISY + (
    'evaluators = ["accuracy", "minimal_pairs", "probe", {plugin = "mine.py:Again", factor = 3}]\n'
)
SWEEP += variants(
    plain="",
    penalised="model.penalty = 10",
    written="vocabulary.answers = 'sequence'",
    staged="stages = [{ 'train.steps' = 7 }, { 'model.dropout' = 0 }]",
    coarse="train.precision = 'bf16'",
    wider="model.width = 12",
    mixer=STACK,
    recomputed=STACK + "\ntrain.activation_checkpointing = true",
    changes="task.plugin = 'mine.py:Changes'\ntrain.steps = 200\ntrain.batch_size = 200",
    llama="task.plugin = 'mine.py:Changes'\nmodel = { plugin = 'llama', width = 8, heads = 2 }",
)


def floats(run, name):
    return list(array("f", tensors(run / "model.safetensors")[name]))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a project é")
    env = PYTHON | WITH_SVG | {"IMPORTS": str(folder / "imports")}
    done = tomnn("run", project(folder, SWEEP), "--out", folder / "out", env=env)
    assert "no part of any output" not in done.stdout
    return folder


def test_a_sweep_imports_once_for_the_command_and_once_for_each_job(folder):
    assert len(list((folder / "out/runs").iterdir())) == 11
    assert len((folder / "imports").read_text().split()) == 2


def test_weights_keep_their_names_and_a_tied_one_is_stored_once(folder):
    run = folder / "out/runs/plain_seed-0"
    names = tensors(run / "model.safetensors").keys()
    assert {"embedding.weight", "body.gru.weight_hh_l0", "head.bias", "steps"} <= names
    assert "head.weight" not in names
    assert floats(run, "steps") == [30]
    assert floats(folder / "out/runs/staged_stage-2_seed-0", "steps") == [37]


def test_options_reach_the_constructor(folder):
    for variant, width in (("plain", 8), ("wider", 12)):
        run = folder / f"out/runs/{variant}_seed-0"
        assert len(floats(run, "body.gru.bias_hh_l0")) == 3 * width


def test_bf16_changes_the_weights_a_little(folder):
    plain, coarse = (folder / f"out/runs/{name}_seed-0" for name in ("plain", "coarse"))
    assert json.loads((coarse / "provenance.json").read_text())["precision"] == "bf16"
    assert 0 < weight_gap(plain, coarse) < 0.1


def test_an_extra_loss_trains_and_is_logged_apart_from_the_loss(folder):
    plain, penalised = (folder / f"out/runs/{name}_seed-0" for name in ("plain", "penalised"))
    assert floats(plain, "unused") == [1]
    assert floats(penalised, "unused")[0] < 0.9
    point = json_lines((penalised / "metrics.jsonl").read_text())[0]
    assert point["loss"] < 9
    assert point["model/extra_loss"] == pytest.approx(10 * point["model/unused"] ** 2, rel=0.05)


def test_a_mixer_keeps_its_own_weights_and_can_be_recomputed(folder):
    mixer, recomputed = (folder / f"out/runs/{name}_seed-0" for name in ("mixer", "recomputed"))
    assert floats(mixer, "block1.mixer.mark") == [1] * 4
    assert weight_gap(mixer, recomputed) < 1e-3
    for point in json_lines((recomputed / "metrics.jsonl").read_text()):
        assert (point["model/step"], point["model/layer"]) == (point["step"] - 1, 1)
        assert point["model/extra_loss"] > 0


@pytest.mark.parametrize("variant", ["plain", "written", "mixer", "changes", "llama"])
def test_an_evaluator_sees_what_accuracy_does_and_gets_the_same_answers_again(folder, variant):
    def of(metric):
        return estimate(folder / "out", "test", metric, variant=variant)

    assert of("right") == of("accuracy")
    assert of("scaled")["value"] == pytest.approx(3 * of("accuracy")["value"])
    assert of("asked_again")["value"] == pytest.approx(of("accuracy")["value"])
    note = folder / f"out/runs/{variant}_seed-0/evaluators/Again/note.txt"
    assert note.read_text() == ("3 layers" if variant in ("mixer", "llama") else "2 layers")


def test_a_task_gives_tags_shortcuts_pairs_and_probe_labels(folder):
    rows = results(folder / "out", variant="plain", split="test")
    assert {"at=-1", "at=0", "pair=ending"} <= {row["slice"] for row in rows}
    assert max(float(row["value"]) for row in rows if row["metric"] == "probe_accuracy") == 1


def test_every_position_with_a_target_is_asked_and_drawn(folder):
    assert accuracy(folder / "out", "test", variant="changes") > 0.95
    command = ["sample", folder / "tiny.toml", "--split=test", "--json", *sets("variant=changes")]
    asked = json_lines(tomnn(*command).stdout)
    for line in asked:
        bits = line["context"].split()
        assert (line["prompt"], line["tags"]["position"]) == ("", len(bits) - 1)
        assert line["answer"] == ("same" if bits[-1] == bits[-2] else "other")
    assert {line["tags"]["position"] for line in asked} == set(range(1, 24))
    scored = predictions(folder / "out/runs/changes_seed-0", "test")
    assert [(one["index"], one["id"]) for one in scored] == [(q["index"], q["id"]) for q in asked]
    for name in ("position", "length"):
        assert name in (folder / f"out/figures/by-{name}.svg").read_text()


def test_a_sequence_costs_one_pass_in_either_layout(folder):
    text = (folder / "tiny.toml").read_text()
    process = start("plan", "-", "--json", stdin=-1, cwd=folder)  # a pipe outlives the restart
    runs = {run["name"]: run for run in json.loads(process.communicate(text)[0])["runs"]}
    for name, targets in (("changes", 200 * 200), ("llama", 30 * 40)):
        assert targets < runs[f"{name}_seed-0"]["tokens"] < 1.1 * targets
    stored = json.loads((folder / "out/runs/plain_seed-0/results.json").read_text())
    assert runs["plain_seed-0"]["parameters"] == stored["training"]["parameters"]
    assert runs["plain_seed-0"]["flops"] < runs["wider_seed-0"]["flops"]


def test_an_edited_module_is_refused_and_the_run_keeps_its_own_source(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "moved")
    run = folder / "out/runs/plain_seed-0"
    parts = json.loads((run / "source/parts.json").read_text())
    assert {"numpy", "torch"} == parts[f"{folder}/mine.py:Noisy"]["packages"].keys()
    (kept,) = run.glob("source/*/layers.py")
    before = kept.read_text()
    try:
        (folder / "layers.py").write_text(before.replace("1.0", "9.0"))
        assert "has changed since" in refusal("run", folder / "tiny.toml", "--out", folder / "out")
        tomnn("evaluate", run, "--out", tmp_path / "again")
    finally:
        (folder / "layers.py").write_text(before)
    (again,) = (tmp_path / "again/runs").iterdir()
    assert predictions(again, "test") == predictions(run, "test")

    moved = tmp_path / "moved"
    (moved / "layers.py").write_bytes(before.replace("\n", "\r\n").encode())
    assert "Skipping 11 of 11" in tomnn("run", moved / "tiny.toml", "--out", moved / "out").stderr


def test_reading_a_folder_runs_none_of_its_code(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(TOMNN.parent))
    monkeypatch.setenv("IMPORTS", str(tmp_path / "imports"))
    assert load(folder / "out").predictions("test").context.str.len().min() > 0
    without_contexts = shutil.copytree(folder / "out", tmp_path / "out")
    for file in without_contexts.glob("runs/*/predictions/test.jsonl"):
        file.write_text(file.read_text().replace('"context"', '"other"'))
    with pytest.warns(UserWarning, match="cannot be told again"):
        load(without_contexts).predictions("test")
    assert not (tmp_path / "imports").exists()
    env = {"TOMNN_PYTHON": "/nowhere"}
    for command in ("report", "compare", "status"):
        without_python(command, folder / "out", env=env)
    assert "TOMNN_PYTHON" in refusal("run", folder / "tiny.toml", env=env)


def test_ctrl_c_and_a_kill_change_no_byte(tmp_path):
    file = project(tmp_path, NOISY)
    command = ["run", file, *sets("train.steps=240", "train.checkpoint_every=10"), "--out"]
    whole = start(*command, tmp_path / "whole")
    run = tmp_path / "cut/runs/seed-0"
    for number, code in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        before = set(checkpoints(run))
        process = start(*command, tmp_path / "cut", process_group=0)
        wait_until(lambda before=before: set(checkpoints(run)) - before, process)
        os.killpg(process.pid, number)
        said = process.communicate()[1]
        assert process.returncode == code
        assert ("interrupted and saved" in said) == (number == signal.SIGINT)
        assert "Traceback" not in said
    assert "resuming from step" in tomnn(*command, tmp_path / "cut").stderr
    whole.communicate()
    assert differing(tmp_path / "whole", tmp_path / "cut") == []


def test_a_variant_cannot_take_the_results_of_another_file_of_the_same_name(tmp_path):
    for name in ("old", "new"):
        project(tmp_path / name, "")
    (tmp_path / "new/layers.py").write_text("SCALE = 5.0")

    def command(one, other):
        plugins = {"one": one, "other": other}
        text = variants(**{k: f"model.plugin = '{v}/mine.py:Noisy'" for k, v in plugins.items()})
        return ["run", project(tmp_path, "task.plugin = 'mine.py:Last'\n" + text), "--out=out"]

    tomnn(*command("old", "new"), cwd=tmp_path)
    assert weight_gap(*(tmp_path / "out/runs").iterdir()) > 0.01
    assert "has changed since" in refusal(*command("new", "old"), cwd=tmp_path)


def test_two_ranks_match_one_process(folder, tmp_path):
    command = ["run", folder / "tiny.toml", *sets("variant=mixer"), "--out", tmp_path]
    tomnn(*command, program=TWO_RANKS)
    run = "runs/mixer_seed-0"
    assert json.loads((tmp_path / run / "provenance.json").read_text())["ranks"] == 2
    assert weight_gap(tmp_path / run, folder / "out" / run) < 1e-3
