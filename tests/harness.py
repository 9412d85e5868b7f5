"""What the tests through the real program share."""

import atexit
import contextlib
import csv
import gc
import json
import os
import pty
import re
import shlex
import signal
import struct
import subprocess
import sys
import time
from array import array
from pathlib import Path

import pytest

# Or the collector searches all of transformers again and again, and once more at exit.
gc.set_threshold(200_000)
atexit.register(gc.freeze)

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TOMNN_BUILD", ROOT / "build"))
TOMNN = BUILD / "bin" / "tomnn"
TWO_RANKS = [Path(sys.executable).with_name("mpirun"), "-n", "2", TOMNN]
BROKEN = BUILD / "tests" / "broken_plugins"
CASES = ROOT / "tests" / "cases"
QUICKSTART = ROOT / "experiments" / "quickstart.toml"
HI_TOM = ROOT.parent / "shared" / "data" / "hi-tom" / "sample.json"
needs_hi_tom = pytest.mark.skipif(not HI_TOM.exists(), reason=f"no Hi-ToM sample at {HI_TOM}")

TINY = """
[task]
plugin = "sally_anne"
questions_per_scene = 4
hard_questions = 0

[model]
plugin = "llama"
width = 16
heads = 2
feed_forward = 24

[train]
steps = 20
batch_size = 18
warmup_steps = 2
validation_questions = 16

[evaluation]
questions = 32
"""
FILE_TASK = '[task]\nplugin = "file"\n' + TINY[TINY.index("[model]") :]
RECALL = '[task]\nplugin = "recall"\n' + TINY[TINY.index("[model]") :]
RUN = "runs/seed-0"
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "CUDA_VISIBLE_DEVICES": "",
    "TOMNN_NO_SVG": "1",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # LibTorch loads a seventh sooner on huge pages
}
SMALL_PAGES = {"GLIBC_TUNABLES": ""}  # for a test that measures memory
WITH_SVG = {"TOMNN_NO_SVG": ""}
PYTHON = {"TOMNN_PYTHON": sys.executable, "HF_HUB_OFFLINE": "1"}


def sets(*assignments):
    return [f"--set={assignment}" for assignment in assignments]


def start(*words, env=None, program=(TOMNN,), one_thread=True, **options):
    """Runs with nothing in the environment, on one thread so that suites can share the cores.

    It sees no GPU, on which sums come in no fixed order. Drawing figures as files would take longer
    than a tiny run, so a test that reads them passes WITH_SVG.
    """
    threads = ["--threads=1"] if words and words[0] in ("run", "evaluate") else []
    if not one_thread or any(str(word).startswith("--threads") for word in words):
        threads = []
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.Popen(
        [*program, *words, *threads],
        env=ENVIRONMENT | (env or {}),
        text=True,
        **options,
    )


def tomnn(*words, code=0, **options):
    process = start(*words, **options)
    stdout, stderr = process.communicate(timeout=300)
    assert process.returncode == code, f"{words}\n{stdout}\n{stderr}"
    return subprocess.CompletedProcess(words, code, stdout, stderr)


def on_a_terminal(*words, **options):
    """Its output, and what a terminal gets as its standard error."""
    ours, theirs = pty.openpty()
    process = start(*words, stderr=theirs, **options)
    printed = process.communicate()[0]
    assert process.returncode == 0
    os.close(theirs)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    return printed, shown


def refusal(*words, **options):
    """The one message of a command that is given bad input."""
    result = tomnn(*words, code=2, **options)
    assert result.stdout == ""
    assert result.stderr.count("error: ") == 1
    return result.stderr


def manifest(folder, text=TINY, name="tiny.toml"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def sample(file, split, *more, **options):
    return json_lines(tomnn("sample", file, "--split", split, "--json", *more, **options).stdout)


def plan(file, *more, **options):
    return json.loads(tomnn("plan", file, "--json", *more, **options).stdout)["runs"]


def audit(file, *more, **options):
    splits = json.loads(tomnn("audit", file, "--json", *more, **options).stdout)["splits"]
    return {split["name"]: split for split in splits}


def compare(*words):
    return list(csv.DictReader(tomnn("compare", *words, "--format=csv").stdout.splitlines()))


def write_records(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def errands(numbers):
    """Questions for the file task, each on a story of its own."""
    places = ["tin", "cup", "jug"]
    return [
        {
            "context": f"On day {' '.join(str(number))} it was in the {places[number % 3]}.",
            "prompt": "Where?",
            "answer": places[number % 3],
            "choices": places,
        }
        for number in numbers
    ]


def run_on(folder, *settings, **files):
    """Runs the file task on the records of each named split."""
    paths = [
        f"task.{name}={write_records(folder / f'{name}.jsonl', rows)}"
        for name, rows in files.items()
    ]
    return tomnn(
        "run", manifest(folder, FILE_TASK), "--out", folder / "out", *sets(*paths, *settings)
    )


def answering(expression):
    """The command of an external model that answers each question `q` with `expression`."""
    code = f"""
import json, re, sys, zlib
for q in map(json.loads, filter(str.strip, sys.stdin)):
    print(json.dumps({{"id": q["id"], "answer": {expression}}}), flush=True)
"""
    return shlex.join([sys.executable, "-c", code])


def score(file, out, expression, *settings):
    command = ["--command", answering(expression), "--out", out]
    return tomnn("score", file, *command, *sets("name=model", *settings))


def score_first_choice(file, out, *settings):
    return score(file, out, 'q["choices"][0]', *settings)


def predictions(run, split):
    return json_lines((run / "predictions" / f"{split}.jsonl").read_text())


def rows_in(path, **wanted):
    with path.open(newline="") as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]


def results(folder, **wanted):
    return rows_in(folder / "results.csv", **wanted)


def estimate(folder, split, metric="accuracy", **wanted):
    (row,) = results(folder, **{"metric": metric, "slice": "all", "split": split} | wanted)
    return {key: float(row[key] or "nan") for key in ("value", "count", "low", "high")}


def accuracy(folder, split, **wanted):
    return estimate(folder, split, **wanted)["value"]


def events(path):
    """The messages of a TensorBoard file."""
    data, messages = path.read_bytes(), []
    while data:
        (size,) = struct.unpack("<Q", data[:8])
        messages.append(data[12 : 12 + size])
        data = data[16 + size :]
    return messages


def timeless(path):
    """An event starts with its time, in nine bytes. A report has seconds, or a dash."""
    if path.name == "report.html":
        before_state_and_tuned = rb'(?=(<td class="number">[^<]*</td>){2}</tr>)'
        time_cell = rb'<td class="number">(-|[\d.]+s)</td>' + before_state_and_tuned
        return re.sub(time_cell, b"", path.read_bytes())
    is_events = path.parent.name == "tensorboard"
    return [event[9:] for event in events(path)] if is_events else path.read_bytes()


def contents(folder):
    """Every file, without the clock times."""
    files = (
        path for path in folder.rglob("*") if path.is_file() and path.name != "provenance.json"
    )
    return {str(path.relative_to(folder)): timeless(path) for path in files}


def differing(left, right):
    left, right = contents(left), contents(right)
    assert left
    return sorted(name for name in left.keys() | right.keys() if left.get(name) != right.get(name))


def tensors(file):
    data = file.read_bytes()
    start = 8 + struct.unpack("<Q", data[:8])[0]
    header = json.loads(data[8:start])
    del header["__metadata__"]
    return {name: data[start:][slice(*entry["data_offsets"])] for name, entry in header.items()}


def weights(run):
    data = (run / "model.safetensors").read_bytes()
    return array("f", data[8 + struct.unpack("<Q", data[:8])[0] :])


def weight_gap(left, right):
    return max(abs(a - b) for a, b in zip(weights(left), weights(right), strict=True))


def checkpoints(run):
    return sorted((run / "checkpoint").glob("step-*.safetensors"))


def wait_until(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.001)


def kill_and_wait_for_its_workers(process):
    """A worker that was frozen while it loaded must be woken, to find that its parent has gone."""
    process.kill()
    process.wait()
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGCONT)
    process.communicate(timeout=120)


def children_of(pid):
    return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


def worker_of(process):
    """The process number of its only worker, once it has one."""
    wait_until(lambda: children_of(process.pid), process)
    (worker,) = children_of(process.pid)
    return worker
