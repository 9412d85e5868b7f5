"""The part of ./dev bench that times commands from their start to their report."""

import csv
import json
import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from contest import QUICKSTART, spread, tomnn
from other_tools import measure_hugging_face, measure_mqar
from python_parts import measure_python

SEEDS = 20
REPEATS = 5
STEADY = ["train.steps=600", "train.stop_at_accuracy=0"]


def measured(out: Path, split: str, metric: str) -> list[dict[str, str]]:
    with (out / "results.csv").open() as file:
        return [
            row
            for row in csv.DictReader(file)
            if (row["split"], row["metric"], row["slice"]) == (split, metric, "all")
        ]


def measure_quickstart(build: Path, scratch: Path) -> None:
    seconds, scores, shares = [], [], []
    for seed in range(SEEDS):
        out = scratch / str(seed)
        seconds.append(tomnn(build, "run", QUICKSTART, "--out", out, settings=[f"seed={seed}"])[0])
        scores += [100 * float(row["value"]) for row in measured(out, "test_k1", "accuracy")]
        record = json.loads((out / f"runs/seed-{seed}/provenance.json").read_text())
        shares.append(record["evaluation_seconds"] / record["training_seconds"])
    print(f"The quickstart, on {SEEDS} seeds: {spread(seconds, ' s', 1)}, ", end="")
    print(f"and {spread(scores, '%')} at first order")
    print(f"Scoring and writing take {spread(shares, 'x')} its training")


def measure_start(build: Path, scratch: Path) -> None:
    tomnn(build, "run", QUICKSTART, "--out", scratch)

    def seconds(*words: str | Path) -> float:
        return statistics.median(tomnn(build, *words)[0] for _ in range(21))

    loading = seconds("--version")
    print(f"--version, which loads LibTorch: {1000 * loading:.0f} ms")
    commands: list[list[str | Path]] = [
        ["--help"],
        ["plugins"],
        ["status", scratch],
        ["compare", scratch],
        ["sample", QUICKSTART, "--split=train"],
    ]
    for words in commands:
        own = seconds(*words)
        print(f"{words[0]}: {1000 * own:.0f} ms, or {own / loading:.2f} of that")


def measure_sweep(build: Path, scratch: Path) -> None:
    settings = [f"sweep=[{{seed={list(range(SEEDS))}}}]"]
    seconds, _ = tomnn(build, "run", QUICKSTART, "--out", scratch, "--jobs=2", settings=settings)
    scores = [float(row["value"]) for row in measured(scratch, "test_k1", "accuracy")]
    records = [json.loads(file.read_text()) for file in scratch.glob("runs/*/provenance.json")]
    training = sum(record["training_seconds"] for record in records) / 2
    print(
        f"A sweep of {SEEDS} seeds to mastery, with --jobs 2: {seconds:.1f} s, of which "
        f"{training / seconds:.0%} is training; {sum(score >= 0.99 for score in scores)} mastered"
    )


def measure_scoring(build: Path, scratch: Path) -> None:
    tomnn(build, "run", QUICKSTART, "--out", scratch / "trained")
    settings = [
        "task.questions_per_scene=24",
        "task.hard_questions=0",
        "evaluation.questions=49152",
    ]
    rates = []
    for repeat in range(REPEATS):
        out = scratch / str(repeat)
        run = scratch / "trained/runs/seed-0"
        seconds, _ = tomnn(build, "evaluate", run, "--out", out, settings=settings)
        files = out.glob("**/predictions/*.jsonl")
        questions = sum(file.read_bytes().count(b"\n") for file in files)
        rates.append(questions / seconds / 1000)
    print(f"tomnn evaluate, on {questions} questions: {spread(rates, ' thousand a second', 0)}")


def apart(build: Path, out: Path, *flags: str) -> float:
    """The seconds that two commands take, when they are started at once."""

    def one(copy: int) -> float:
        return tomnn(build, "run", QUICKSTART, f"--out={out}-{copy}", *flags, settings=STEADY)[0]

    with ThreadPoolExecutor(2) as both:
        return max(both.map(one, range(2)))


def measure_jobs(build: Path, scratch: Path) -> None:
    def seconds(out: str, jobs: int) -> float:
        flags = [f"--out={scratch / out}", "--threads=1", f"--jobs={jobs}"]
        settings = [*STEADY, f"sweep=[{{seed={list(range(jobs))}}}]"]
        return tomnn(build, "run", QUICKSTART, *flags, settings=settings)[0]

    ratios, limits = [], []
    for repeat in range(REPEATS):
        alone = seconds(f"one{repeat}", 1)
        ratios.append(2 * alone / seconds(f"two{repeat}", 2))
        limits.append(2 * alone / apart(build, scratch / f"apart{repeat}", "--threads=1"))
    print(f"--jobs 2: {spread(ratios, 'x')} the runs per hour of one single-threaded job, ", end="")
    print(f"where two separate commands give {spread(limits, 'x')}")


def measure_neighbours(build: Path, scratch: Path) -> None:
    ratios = [
        apart(build, scratch / f"all{n}") / apart(build, scratch / f"one{n}", "--threads=1")
        for n in range(REPEATS)
    ]
    print(f"Two commands at once: {spread(ratios, 'x')} their time with --threads 1")


def measure_growth(build: Path, scratch: Path) -> None:
    short = ["train.steps=100", "evaluation.questions=512"]
    objects = scratch / "objects.txt"
    objects.write_text("".join(f"thing{number}\n" for number in range(40)))

    def sweep(runs: int) -> list[str]:
        return [
            f"sweep=[{{seed={list(range(runs))}}}]",
            "train.steps=10",
            "evaluation.questions=64",
        ]

    for what, small, large in (
        ("scenes", short, [*short, f"task.objects_file={objects}"]),
        (
            "test questions",
            ["train.steps=0", "evaluation.questions=8192"],
            ["train.steps=0", "evaluation.questions=81920"],
        ),
        ("runs", sweep(4), sweep(40)),
    ):
        before, after = (
            tomnn(build, "run", QUICKSTART, "--out", scratch / f"{what}{index}", settings=settings)
            for index, settings in enumerate((small, large))
        )
        print(
            f"10x the {what}: {after[0] / before[0]:.1f}x the time ({before[0]:.1f} to "
            f"{after[0]:.1f} s), "
            f"{after[1] / before[1]:.2f}x the memory ({before[1]:.0f} to {after[1]:.0f} MiB)"
        )


MEASURES: dict[str, Callable[[Path, Path], None]] = {
    "quickstart": measure_quickstart,
    "start": measure_start,
    "mqar": measure_mqar,
    "hugging_face": measure_hugging_face,
    "sweep": measure_sweep,
    "scoring": measure_scoring,
    "jobs": measure_jobs,
    "neighbours": measure_neighbours,
    "growth": measure_growth,
    "python": measure_python,
}
