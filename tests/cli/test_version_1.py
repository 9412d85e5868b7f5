"""What was written for version 1, or stored by it, must work in every later release."""

import json
import shutil

import pytest
from harness import BUILD, ROOT, accuracy, checkpoints, plan, refusal, results, tomnn, weight_gap

V1 = ROOT / "tests" / "fixtures" / "v1"
PLUGINS = {"TOMNN_PLUGIN_PATH": str(BUILD / "tests" / "v1_plugins")}
RUN = "runs/seed-0"


@pytest.mark.parametrize("kind", ["task", "model", "evaluator"])
def test_plugins_built_on_its_headers_keep_the_contract(kind):
    assert " 0 failed" in tomnn("check", f"v1_{kind}", env=PLUGINS).stdout


def test_its_manifests_still_run(tmp_path):
    tomnn("run", V1 / "manifests/plugins.toml", "--out", tmp_path, env=PLUGINS)
    assert results(tmp_path, evaluator="v1_evaluator", metric="sure")
    assert len(plan(V1 / "manifests/every_key.toml")) == 1
    assert len(plan(V1 / "manifests/sweep.toml")) == 8


def test_a_finished_run_opens_whole(tmp_path):
    out = shutil.copytree(V1 / "finished", tmp_path / "out")
    stored = results(out)
    assert "Skipping 1 of 1" in tomnn("run", V1 / "manifests/tiny.toml", "--out", out).stderr
    assert results(out) == stored
    assert "test_k2" in tomnn("compare", out).stdout
    tomnn("export", out / RUN, "--out", tmp_path / "exported")
    tomnn("evaluate", out / RUN, "--out", tmp_path / "again")
    assert accuracy(tmp_path / "again", "test_k2") == accuracy(out, "test_k2")


def test_a_half_finished_run_resumes_to_where_version_1_ended(tmp_path):
    out = shutil.copytree(V1 / "half_finished", tmp_path / "out")
    assert "resuming from step" in tomnn("run", V1 / "manifests/tiny.toml", "--out", out).stderr
    assert weight_gap(out / RUN, V1 / "finished" / RUN) < 1e-4  # processors round differently
    assert len(checkpoints(out / RUN)) == 1


@pytest.mark.parametrize("name", ["tomnn.json", f"{RUN}/run.json"])
def test_a_newer_format_is_refused_by_name(tmp_path, name):
    out = shutil.copytree(V1 / "finished", tmp_path / "out")
    (out / name).write_text(json.dumps(json.loads((out / name).read_text()) | {"format": 99}))
    for command in (
        ["run", V1 / "manifests/tiny.toml", "--out", out],
        ["compare", out],
        ["report", out],
    ):
        assert f"{name} is of format version 99" in refusal(*command)
