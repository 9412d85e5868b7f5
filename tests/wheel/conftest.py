"""A fresh virtual environment with the wheel, on a machine that has little else.

./dev try-wheel gives the wheel, and the toolchain to hide. PyTorch is that of this Python.
"""

import os
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from harness import ROOT

WHEEL = Path(os.environ["TOMNN_WHEEL"])
PACKAGES = Path(sysconfig.get_path("purelib"))


class Node:
    """Runs commands with no network, no GPU, no checkout and no toolchain."""

    def __init__(self, folder):
        self.venv = folder / "a venv é"
        subprocess.run([sys.executable, "-m", "venv", self.venv], check=True, env={})
        (self.site,) = self.venv.glob("lib/python*/site-packages")
        (self.site / "elsewhere.pth").write_text(f"{PACKAGES}\n")
        wheel = folder / WHEEL.name
        wheel.write_bytes(WHEEL.read_bytes())
        self.run("python", "-m", "pip", "install", "--no-index", wheel, cwd=folder)

    def start(self, *words, cwd, env=None):
        hidden = [ROOT, os.environ["TOMNN_TOOLCHAIN"]]
        hide = "".join(f"mount -t tmpfs none {shlex.quote(str(path))}; " for path in hidden)
        return subprocess.Popen(
            ["unshare", "--map-root-user", "--mount", "--net", "sh", "-ec", hide + 'exec "$@"', "-"]
            + list(words),
            cwd=cwd,
            env={
                "PATH": f"{self.venv}/bin:{PACKAGES}/cmake/data/bin:/usr/bin:/bin",
                "HOME": str(cwd),
                "CUDA_VISIBLE_DEVICES": "",
                "HF_HUB_OFFLINE": "1",
                "OMP_NUM_THREADS": "1",
            }
            | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *words, code=0, **options):
        process = self.start(*words, **options)
        printed = process.communicate(timeout=600)[0]
        assert process.returncode == code, printed
        return printed


@pytest.fixture(scope="session")
def node(tmp_path_factory):
    return Node(tmp_path_factory.mktemp("node"))
