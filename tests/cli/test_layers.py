"""The check that includes point one way."""

import shutil
import subprocess
import sys

import pytest
from harness import ROOT


@pytest.mark.parametrize(
    ("file", "header", "expected"),
    [
        ("framework/run/new.cpp", "store/folder.hpp", ""),
        ("framework/store/new.cpp", "run/plan.hpp", "lies below it"),
        ("framework/data/new.hpp", "ATen/ATen.h", "free of LibTorch"),
        ("plugins/tasks/new.cpp", "system/files.hpp", "not public"),
        ("framework/misc/new.cpp", "vector", "has no row"),
    ],
)
def test_an_include_that_points_the_wrong_way_is_named(tmp_path, file, header, expected):
    (tmp_path / "docs").mkdir()
    shutil.copy(ROOT / "docs/architecture.md", tmp_path / "docs")
    for folder in ("framework", (tmp_path / file).parent):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(f'#include "{header}"\n')
    command = [sys.executable, ROOT / "tools/layers.py", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == bool(expected)
    assert expected in result.stderr
