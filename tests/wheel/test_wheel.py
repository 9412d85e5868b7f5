"""What a user does with the wheel."""

import json
import re
import shutil
import subprocess
import zipfile
from functools import partial

import pytest
from conftest import PACKAGES, WHEEL
from harness import (
    ROOT,
    RUN,
    accuracy,
    checkpoints,
    differing,
    manifest,
    predictions,
    results,
    sets,
    tomnn,
    wait_until,
    weight_gap,
)


def test_the_wheel_is_small_and_its_node_has_no_checkout(node, tmp_path):
    assert WHEEL.stat().st_size < 40e6
    assert node.run("ls", "-A", ROOT, cwd=tmp_path) == ""


def test_the_wheel_has_the_licence_of_each_library_that_it_bundles():
    words = {
        "libboost": "Boost Software License",
        "libfmt": "Victor Zverovich",
        "libicu": "UNICODE LICENSE",
        "libxxhash": "Yann Collet",
        "libcrypto": "Apache License",
        "libssl": "Apache License",
        "libstdc++": "GCC RUNTIME LIBRARY EXCEPTION",
        "libgcc_s": "GNU GENERAL PUBLIC LICENSE",
    }
    with zipfile.ZipFile(WHEEL) as wheel:
        names = wheel.namelist()
        texts = "".join(wheel.read(name).decode() for name in names if "info/licenses/" in name)
    bundled = [name for name in names if re.search(r"/lib(?!tomnn)[^/]*\.so", name)]
    assert len(bundled) >= len(words)
    for name in bundled:
        assert any(f"/{start}" in name and text in texts for start, text in words.items()), name


def test_the_quickstart_runs_from_the_shell_on_pips_libtorch(node, tmp_path):
    printed = node.run("tomnn", "run", "quickstart.toml", "--pdf", cwd=tmp_path)
    assert (tmp_path / "results/quickstart/figures/scores.pdf").read_bytes().startswith(b"%PDF")
    assert "training on the CPU" in printed
    assert accuracy(tmp_path / "results/quickstart", "test_k1") >= 0.99
    record = json.loads((tmp_path / "results/quickstart" / RUN / "provenance.json").read_text())
    assert list(PACKAGES.glob(f"torch-{record['libtorch']}*.dist-info"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_text_is_decoded_composed_and_folded_without_icus_data(node, tmp_path, encoding):
    rows = "context,prompt,answer\nZoe\u0308 ging 。,Wer?,ÉTÉ\n李 kam,Wer?,été\nb,Wer?,hiver\n"
    (tmp_path / "test.csv").write_text(rows, encoding)
    file = manifest(tmp_path, 'task = { plugin = "file", test = ["test.csv"] }')
    words = ["sample", file, "--split=test", "--json"]
    printed = node.run("tomnn", *words, cwd=tmp_path)
    assert printed == tomnn(*words).stdout
    first = json.loads(printed.splitlines()[0])
    assert (first["context"], len(first["choices"])) == ("Zoë ging 。", 2)


def test_two_processes_under_torchrun_give_the_scores_of_one(node, tmp_path):
    command = ["run", manifest(tmp_path), "--out"]
    node.run("tomnn", *command, "one", cwd=tmp_path)
    # The node's network is its own, and even its loopback starts out down.
    torchrun = 'ip link set lo up; exec python -m torch.distributed.run --nproc-per-node=2 "$@"'
    node.run("sh", "-ec", torchrun, "-", "-m", "tomnn", *command, "two", cwd=tmp_path)
    one, two = (tmp_path / out / RUN for out in ("one", "two"))
    assert json.loads((two / "provenance.json").read_text())["ranks"] == 2
    assert weight_gap(one, two) < 1e-4
    assert results(tmp_path / "two", metric="accuracy") == results(
        tmp_path / "one", metric="accuracy"
    )


def test_the_example_goes_from_a_sweep_of_the_quickstart_to_a_figure(node, tmp_path):
    example = node.site / "tomnn/share/tomnn/experiments/sweep_to_figure.py"
    node.run("python", example, cwd=tmp_path, env={"MPLCONFIGDIR": str(PACKAGES / ".matplotlib")})
    assert (tmp_path / "accuracy.png").read_bytes().startswith(b"\x89PNG")
    assert (
        len(results(tmp_path / "results/figure", split="test_k3", slice="all", metric="accuracy"))
        == 6
    )
    assert example.read_text() in (ROOT / "docs/python.md").read_text()


@pytest.mark.parametrize("kind", ["task", "model", "evaluator"])
def test_a_plugin_builds_with_the_systems_compiler_as_its_readme_says(node, tmp_path, kind):
    node.run("tomnn", "new", kind, "fresh", cwd=tmp_path)
    readme = (tmp_path / "fresh/README.md").read_text()
    commands = "\n".join(re.findall(r"^    (.*)", readme, re.MULTILINE))
    printed = node.run("bash", "-ec", commands, cwd=tmp_path / "fresh")
    assert "100% tests passed" in printed
    assert "best shortcut" in printed


@pytest.mark.parametrize("variable", ["tomnn_ROOT", "CMAKE_PREFIX_PATH"])
@pytest.mark.parametrize("given", ["as a flag", "in the environment"])
def test_a_project_of_ones_own_finds_the_wheel_and_its_pytorch(node, tmp_path, variable, given):
    project = """
cmake_minimum_required(VERSION 3.25)
project(mine NONE)
find_package(tomnn 1 REQUIRED)
get_target_property(libraries tomnn::nn INTERFACE_LINK_LIBRARIES)
message("${libraries}")
"""
    manifest(tmp_path, project, "CMakeLists.txt")
    setting = f"{variable}={node.site / 'tomnn'}"
    words = ["cmake", f"-D{setting}"] if given == "as a flag" else ["env", setting, "cmake"]
    not_activated = {"PATH": f"{PACKAGES}/cmake/data/bin:/usr/bin:/bin"}
    printed = node.run(*words, "-S.", "-Bbuild", cwd=tmp_path, env=not_activated)
    assert f"{PACKAGES}/torch/lib/libtorch_cpu.so" in printed


def test_another_pytorch_or_none_is_a_clear_message(node, tmp_path):
    manifest(tmp_path, "", "other/torch/__init__.py")
    manifest(tmp_path, "__version__ = '2.4.1+cu121'", "other/torch/version.py")
    env = {"PYTHONPATH": str(tmp_path / "other")}
    for words, code in (
        (["tomnn", "--version"], 2),
        (["python", "-c", "import tomnn; tomnn.run('quickstart.toml')"], 1),
    ):
        printed = node.run(*words, cwd=tmp_path, env=env, code=code)
        assert re.search(r"built for PyTorch 2\.\d+, and .* is PyTorch 2\.4\.1\+cu121", printed)
    bare = ["python", "-S", "-m", "tomnn", "--version"]
    assert "has none" in node.run(*bare, cwd=tmp_path, env={"PYTHONPATH": str(node.site)}, code=2)


def test_cuda_is_loaded_where_there_is_a_driver_and_a_large_run(node, tmp_path):
    source = ROOT / "tests/mock_driver.cpp"
    compiler = shutil.which("c++", path="/usr/bin")
    subprocess.run(
        [compiler, "-shared", "-fPIC", source, "-o", tmp_path / "libcuda.so.1"], check=True
    )
    command = ["tomnn", "run", manifest(tmp_path)]
    assert "libtorch_cuda" not in node.run(*command, cwd=tmp_path, env={"LD_DEBUG": "files"})
    large = sets("model.feed_forward=12000", "train.steps=1")
    printed = node.run(
        *command, *large, "--out=mock", cwd=tmp_path, env={"LD_LIBRARY_PATH": str(tmp_path)}
    )
    assert "Mock GPU is not used: LibTorch's CUDA does not start on it" in printed


def test_a_scored_program_gets_the_users_own_library_path(node, tmp_path):
    command = ["tomnn", "score", manifest(tmp_path), "--command", 'echo "[$LD_LIBRARY_PATH]"']
    printed = node.run(*command, cwd=tmp_path, env={"LD_LIBRARY_PATH": "/opt/mine"}, code=2)
    assert "[/opt/mine]" in printed


def test_hf_uses_the_wheels_python(node, tmp_path):
    script = """
import subprocess, tomnn
tomnn.run("tiny.toml", out="own")
subprocess.run(["tomnn", "export", "own/runs/seed-0", "--out", "model"], check=True)
tomnn.score("tiny.toml", hf="model", out="scored")
"""
    manifest(tmp_path)
    node.run("python", "-c", script, cwd=tmp_path)
    own, scored = (predictions(tmp_path / out / RUN, "test_k2") for out in ("own", "scored"))
    assert [line["prediction"] for line in own] == [line["prediction"] for line in scored]


def test_one_manifest_compares_three_kinds_of_model_and_each_resumes_from_a_kill(node, tmp_path):
    settings = sets("train.steps=120", "train.batch_size=256", "train.checkpoint_every=20")
    command = ["tomnn", "run", "python/compare.toml", *settings, "--out"]
    table = node.run(*command, "whole", cwd=tmp_path)
    runs = [tmp_path / f"cut/runs/{name}_seed-0" for name in ("llama", "mine", "qwen3")]
    for run in runs:
        assert re.search(rf"^{run.name.split('_')[0]} .* 1 of 1 ", table, re.MULTILINE)
        process = node.start(*command, "cut", cwd=tmp_path)
        wait_until(partial(checkpoints, run), process)
        process.kill()
        process.communicate()
        assert not (run / "results.json").exists()
    assert "resuming from step" in node.run(*command, "cut", cwd=tmp_path)
    assert differing(tmp_path / "whole", tmp_path / "cut") == []


def test_the_readmes_class_trains_from_a_script(node, tmp_path):
    script = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    script = script.replace("Net}", "Net, 'variant': 'mine', 'train.steps': 200}")
    script += "print(output.results.query('metric == \"accuracy\"').value.min())"
    printed = node.run("python", manifest(tmp_path, script, "mine.py"), cwd=tmp_path)
    assert float(printed.split()[-1]) > 0.9
    (kept,) = tmp_path.glob("results/*/runs/*/source/*/script.py")
    assert "self.gru = nn.GRU(" in kept.read_text()


def test_selftest_goes_through_its_four_checks_without_a_gpu(node, tmp_path):
    node.run("tomnn", "selftest", "--small", cwd=tmp_path)
    figures = json.loads((tmp_path / "selftest.json").read_text())
    assert figures["device"] == "cpu"
    counts = [len(figures[check]) for check in ("agreement", "accumulation", "resume", "speed")]
    assert counts == [15, 1, 2, 1]
    assert figures["agreement"]["llama in bf16 against the CPU's kernels"]["gradient"] > 1e-4
    assert "another --out" in node.run(
        "tomnn", "selftest", "--out", manifest(tmp_path), cwd=tmp_path, code=2
    )
