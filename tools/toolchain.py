"""Prints the folder of the pinned compiler and C++ libraries, and installs them on first use.

The folder is named by its content and lies outside the checkout: clones share it, and conda's
compilers do not work under a path that holds a space.
"""

import asyncio
import fcntl
import hashlib
import os
import shutil
import sys
from pathlib import Path

import rattler

PACKAGES = Path(__file__).resolve().parent.parent / "environments/toolchain.txt"


async def install(packages: list[str], prefix: Path) -> None:
    alone = [line.removesuffix(" alone") for line in packages if line.endswith(" alone")]
    whole = [line for line in packages if not line.endswith(" alone")]
    records = await rattler.solve(
        ["conda-forge"], whole, virtual_packages=rattler.VirtualPackage.detect()
    )
    for package in alone:
        (found,) = await rattler.Gateway().query(
            ["conda-forge"], ["linux-64"], [package], recursive=False
        )
        records.append(max(found))
    await rattler.install(records, prefix, show_progress=False)


def main() -> None:
    text = PACKAGES.read_text()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("TOMNN_ENVIRONMENTS") or cache / "tomnn").absolute()
    prefix = folder / f"toolchain-{hashlib.sha256(text.encode()).hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / ".complete").exists():
            print(f"Installing the compiler and libraries in {prefix} (once)", file=sys.stderr)
            if prefix.exists():
                shutil.rmtree(prefix)
            asyncio.run(install([line for line in text.splitlines() if line[0] != "#"], prefix))
            (prefix / ".complete").touch()
    print(prefix)


if __name__ == "__main__":
    main()
