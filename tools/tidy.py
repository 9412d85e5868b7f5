"""Runs clang-tidy on everything that the build compiles: tidy.py BUILD JOBS [PATTERN].

The build uses GCC, whose precompiled headers Clang cannot read, so this writes a compilation
database without them.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SKIPPED = re.compile(r"cmake_pch|precompiled\.cpp")
GCC_ONLY = re.compile(
    r"-Winvalid-pch|-Werror|-Wno-dangling-reference|-O\d|-include|.*cmake_pch\.hxx"
)


def system_headers(compiler: str) -> list[str]:
    """GCC's search path. Its built-in headers come last: Clang has its own, but for omp.h."""
    listing = subprocess.run(
        [compiler, "-xc++", "-E", "-v", os.devnull], capture_output=True, text=True, check=True
    ).stderr
    folders = listing.split("<...> search starts here:")[1].split("End of search list")[0].split()
    normal = [os.path.normpath(folder) for folder in folders]
    return [
        ("-isystem" if "/c++" in folder or "/sysroot/" in folder else "-idirafter") + folder
        for folder in normal
    ]


def main() -> int:
    build, jobs = Path(sys.argv[1]), int(sys.argv[2])
    wanted = re.compile(sys.argv[3] if len(sys.argv) > 3 else "")
    entries = {}  # a file that is compiled several times is checked as it is compiled last
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if not SKIPPED.search(entry["file"]) and wanted.search(entry["file"]):
            words = [
                word for word in shlex.split(entry.pop("command")) if not GCC_ONLY.fullmatch(word)
            ]
            entries[entry["file"]] = entry | {"arguments": words}
    headers = system_headers(next(iter(entries.values()))["arguments"][0])
    for entry in entries.values():
        entry["arguments"] += ["-nostdlibinc", *headers]
    (build / "tidy").mkdir(exist_ok=True)
    (build / "tidy" / "compile_commands.json").write_text(json.dumps(list(entries.values())))

    def passes(file: str) -> bool:
        command = [
            "clang-tidy",
            "--quiet",
            f"--config-file={ROOT / '.clang-tidy'}",
            "-p",
            str(build / "tidy"),
            file,
        ]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(jobs) as pool:
        failures = list(pool.map(passes, entries)).count(False)
    print(f"clang-tidy: {failures} of {len(entries)} translation units have findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
