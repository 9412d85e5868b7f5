"""What an outsider does: install, then write a plugin of each kind in an empty folder."""

import os
import re
import shutil
import subprocess

import pytest
from harness import BUILD, ROOT, tomnn


def shell(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    shell("cmake", "--install", BUILD, "--prefix", folder / "first")
    yield (folder / "first").rename(folder / "moved é")
    shutil.rmtree(folder)  # it is large


def test_the_installed_program_needs_no_checkout_and_runs_a_starter_manifest(prefix, tmp_path):
    options = {"program": [prefix / "bin/tomnn"], "cwd": tmp_path}
    tomnn("new", "experiment", "first", **options)
    assert "test_k3" in tomnn("run", "first.toml", "--set=train.steps=5", **options).stdout
    tomnn("report", *tmp_path.glob("results/*"), "--pdf", **options)
    assert list(tmp_path.glob("results/*/figures/scores.pdf"))
    assert "exists already" in tomnn("new", "experiment", "first", code=2, **options).stderr
    loaded = shell("ldd", prefix / "bin/tomnn", env={})
    assert str(BUILD) not in loaded
    if "TOMNN_BUNDLE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text():
        assert all(
            path.startswith((str(prefix), "/lib", "/usr/lib"))
            for path in re.findall(r"=> (.*) \(", loaded)
        )


@pytest.mark.parametrize("kind", ["task", "model", "evaluator"])
def test_a_new_plugin_builds_and_passes_as_its_readme_says(prefix, tmp_path, kind):
    tomnn("new", kind, "fresh", program=[prefix / "bin/tomnn"], cwd=tmp_path)
    project = tmp_path / "fresh"
    assert len((project / "fresh.cpp").read_text().splitlines()) <= (50 if kind == "model" else 59)
    commands = [
        line.strip()
        for line in (project / "README.md").read_text().splitlines()
        if line.startswith("    ")
    ]
    env = os.environ | {
        "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
        "OMP_NUM_THREADS": "1",
        "KMP_BLOCKTIME": "0",
        "TOMNN_NO_SVG": "1",
    }
    printed = shell("bash", "-ec", "\n".join(commands), cwd=project, env=env)
    assert "100% tests passed" in printed
    assert "best shortcut" in printed
    headers = "".join(file.read_text() for file in project.glob("build/**/fresh.cpp.o.d"))
    assert "plugin.hpp" in headers
    assert ("ATen" in headers) == (kind == "model")


def test_the_guide_shows_the_code_that_is_built():
    guide = (ROOT / "docs/plugins.md").read_text()
    llama = (ROOT / "plugins/models/llama/llama.cpp").read_text()
    block = llama[llama.index("struct Block") : llama.index("\nclass Llama")]
    assert block in (ROOT / "docs/models.md").read_text()
    for kind in ("task", "model", "evaluator"):
        assert (ROOT / f"share/templates/{kind}/my_{kind}.cpp").read_text() in guide


@pytest.mark.parametrize(
    ("line", "expected"),
    [("tomnn ev", "evaluate"), ("tomnn run --j", "--jobs"), ("tomnn check sal", "sally_anne")],
)
@pytest.mark.parametrize("name", ["bash", "zsh"])
def test_completion_offers_commands_flags_and_plugins(prefix, name, line, expected):
    if not shutil.which(name):
        pytest.skip(f"no {name} on PATH")
    scripts = {
        "bash": (
            f". share/bash-completion/completions/tomnn; COMP_WORDS=({line}); "
            f'COMP_CWORD={line.count(" ")}; _tomnn; echo "${{COMPREPLY[@]}}"'
        ),
        "zsh": (
            f'compadd() {{ echo "$@" }}; _describe() {{ echo ${{${{(P)2}}%%:*}} }}; '
            f"words=({line}); CURRENT=$#words; . share/zsh/site-functions/_tomnn"
        ),
    }
    assert (
        expected
        in shell(
            name,
            "-c",
            scripts[name],
            cwd=prefix,
            env={"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}"},
        ).split()
    )
