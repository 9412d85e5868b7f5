"""Checks that includes point one way: layers.py [ROOT].

The table of docs/architecture.md is the rule. A folder of framework/ includes the SDK's public
headers, itself and the folders above it, and LibTorch only if its row says so. A plugin includes
no folder of framework/.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROW = re.compile(r"^\| `(\w+)/` \|.*\| (yes|no) \|$", re.MULTILINE)
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)', re.MULTILINE)
LIBTORCH = re.compile(r"ATen/|c10/|torch/(?!version\.h)|tomnn/nn/")


def includes(folder: Path) -> Iterator[tuple[Path, str]]:
    for file in sorted(folder.rglob("*.[ch]pp")):
        for header in INCLUDE.findall(file.read_text()):
            yield file, header


def faults(root: Path) -> Iterator[str]:
    framework = root / "framework"
    rows = dict(ROW.findall((root / "docs" / "architecture.md").read_text()))
    order = list(rows)
    for folder in sorted(path for path in framework.iterdir() if path.is_dir()):
        if folder.name == "include":
            continue
        if folder.name not in rows:
            yield f"{folder.relative_to(root)} has no row in docs/architecture.md"
            continue
        below = order[order.index(folder.name) + 1 :]
        for file, header in includes(folder):
            if header.split("/")[0] in below or "plugins/" in header:
                yield f"{file.relative_to(root)} includes {header}, which lies below it"
            if rows[folder.name] == "no" and LIBTORCH.match(header):
                yield f"{file.relative_to(root)} includes {header}, and must be free of LibTorch"
    for folder in (root / "plugins", framework / "include"):
        for file, header in includes(folder):
            if header.split("/")[0] in rows:
                yield f"{file.relative_to(root)} includes {header}, which is not public"


if __name__ == "__main__":
    found = list(faults(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent))
    sys.exit("\n".join(found) or None)
