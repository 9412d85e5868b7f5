"""Starts the program of a wheel on the LibTorch of this Python's PyTorch."""

import importlib.util
import os
import runpy
import shutil
import signal
import sys
from pathlib import Path

from tomnn.errors import Error

PACKAGE = Path(__file__).resolve().parent


def folders_of(package: str) -> list[Path]:
    """Found without importing it, which takes seconds."""
    found = importlib.util.find_spec(package)
    return [Path(folder) for folder in (found and found.submodule_search_locations) or []]


def torch_folder() -> Path:
    wanted = (PACKAGE / "lib/tomnn/libtorch.txt").read_text()
    remedy = f"Run: {sys.executable} -m pip install 'torch=={wanted}.*'"
    folders = [folder for folder in folders_of("torch") if (folder / "version.py").exists()]
    if not folders:
        raise Error(f"this tomnn needs PyTorch {wanted}, and {sys.executable} has none. {remedy}")
    version = str(runpy.run_path(str(folders[0] / "version.py"))["__version__"])
    release = ".".join(version.split(".")[:2])
    if release != wanted:
        raise Error(
            f"this tomnn is built for PyTorch {wanted}, and {folders[0]} is PyTorch {version}. "
            f"{remedy}\nOr install a wheel for {release}, which './dev wheel {release}' builds."
        )
    return folders[0]


def program() -> tuple[str, dict[str, str]]:
    """The program's file, and the environment to start it in."""
    environment = {"TOMNN_PYTHON": sys.executable, **os.environ}
    own = PACKAGE / "bin/tomnn"
    if not own.exists():  # the package is used from a checkout
        found = shutil.which("tomnn")
        if found is None:
            raise Error("there is no tomnn on PATH; add build/bin to it, or install the wheel")
        return found, environment
    folders = [PACKAGE / "lib/tomnn", torch_folder() / "lib"]
    # CUDA opens some of its libraries by name, and only "import torch" would have loaded them.
    folders += [lib for nvidia in folders_of("nvidia") for lib in sorted(nvidia.glob("*/lib"))]
    outer = environment.get("LD_LIBRARY_PATH", "")
    environment["TOMNN_OUTER_LIBRARY_PATH"] = outer
    environment["LD_LIBRARY_PATH"] = ":".join([*map(str, folders), *filter(None, [outer])])
    return str(own), environment


def main() -> None:
    try:
        if sys.argv[1:] == ["--torch-folder"]:  # for tomnnConfig.cmake
            print(torch_folder())
            return
        file, environment = program()
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that
    os.execve(file, ["tomnn", *sys.argv[1:]], environment)
