"""Times tomnn and the PyTorch peer in turns, on the same cores, weights and questions."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from contest import QUICKSTART, WIDE, Contender, Contest, tomnn


@dataclass
class Case:
    title: str
    work: str
    settings: list[str]
    precision: str  # of tomnn's matrix products, where the processor has it
    peer: str = "llama"
    forms: tuple[str, ...] = ("eager", "compile")


CASES = {
    "one": Case(
        "Training, one question per scene", "train", ["task.questions_per_scene=1"], "fp32"
    ),
    "several": Case(
        "Training, four questions per scene", "train", ["task.questions_per_scene=4"], "fp32"
    ),
    "wide": Case(
        "Training, width 512, 12 layers",
        "train",
        ["task.questions_per_scene=1", "model.initialization=normal", *WIDE],
        "bf16",
    ),
    "hybrid": Case(
        "Training, GRU, attention and GRU",
        "train",
        [
            "model.plugin=stack",
            'model.mixers=["gru", "attention", "gru"]',
            "model.layers=3",
            "model.position_scheme=none",
        ],
        "fp32",
        "hybrid",
        ("eager", "compile", "unrolled"),
    ),
    "evaluation": Case(
        "Evaluation, 40 questions per scene",
        "evaluate",
        ["task.questions_per_scene=24", "task.hard_questions=0"],
        "fp32",
    ),
}


def race(build: Path, case: Case, peaks: dict[str, float], rounds: int, scratch: Path) -> str:
    contest = Contest(build, scratch, case.work, case.settings, case.peer)
    ours = contest.ours()

    peers: list[Contender] = []
    peer_memory = []
    for precision in peaks:
        for form in case.forms:
            peers.append(contest.peer(form, precision, ours))
            print(
                f"{case.title}: peer, {peers[-1].name}: {1000 * peers[-1].trial:.1f} ms",
                file=sys.stderr,
            )
            peers.sort(key=lambda peer: peer.trial)
            if len(peers) > 2:  # a short trial can misjudge two that are close
                peer_memory.append(peers.pop().finish())

    for _ in range(rounds):
        for contender in (ours, *peers):
            contender.time()
    best = min(peers, key=Contender.median)
    peer_memory += [peer.finish() for peer in peers]
    share = data = "-"
    if case.work == "train":
        precision = case.precision if case.precision in peaks else "fp32"
        share = f"{ours.greeting['flops'] / ours.median() / peaks[precision]:.0%} of {precision}"
        data = f"{ours.median('data_seconds') / ours.median():.1%}"
    return (
        f"| {case.title} | {ours.summary()} | {best.summary()}, {best.name} | "
        f"{best.median() / ours.median():.2f}x "
        f"| {share} | {data} | {ours.finish():.0f} / {min(peer_memory):.0f} |"
    )


def measure_peaks(build: Path) -> dict[str, float]:
    output = subprocess.run(
        [build / "libexec" / "tomnn_bench", "peak"], capture_output=True, check=True
    ).stdout
    peaks: dict[str, float] = {}
    for name, by_width in json.loads(output).items():
        print(
            f"{name}, GFLOP/s by width: "
            + ", ".join(f"{w}: {rate / 1e9:.0f}" for w, rate in by_width.items())
        )
        peaks[name.split()[1]] = max(peaks.get(name.split()[1], 0), *by_width.values())
    return peaks


def measure_jobs(build: Path, scratch: Path) -> None:
    def seconds(out: str, jobs: int) -> float:
        flags = [f"--out={scratch / out}", "--threads=1", f"--jobs={jobs}"]
        settings = ["train.steps=600", f"sweep=[{{seed={list(range(jobs))}}}]"]
        return tomnn(build, "run", QUICKSTART, *flags, settings=settings)[0]

    ratios = []
    for attempt in range(3):
        one, two = seconds(f"one{attempt}", 1), seconds(f"two{attempt}", 2)
        ratios.append(2 * one / two)
    print(
        f"--jobs 2: {statistics.median(ratios):.2f}x the runs per hour of one single-threaded job "
        f"({min(ratios):.2f} to {max(ratios):.2f})"
    )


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


def main() -> None:
    everything = [*CASES, "jobs", "growth"]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--only", nargs="+", choices=everything, default=everything)
    parser.add_argument("--rounds", type=int, default=5, help="of about a second for each side")
    arguments = parser.parse_args()
    print(f"{len(os.sched_getaffinity(0))} cores")
    cases = [CASES[name] for name in arguments.only if name in CASES]
    if cases:
        peaks = measure_peaks(arguments.build)
        print(
            "\n| Work | tomnn, ms a step | Peer, ms a step | Ratio | Share of peak | Data "
            "| Peak MiB, tomnn / peer |"
        )
        print("|---|--:|--:|--:|--:|--:|--:|")
        for case in cases:
            with tempfile.TemporaryDirectory() as scratch:
                print(
                    race(arguments.build, case, peaks, arguments.rounds, Path(scratch)), flush=True
                )
    with tempfile.TemporaryDirectory() as scratch:
        for name, measure in (("jobs", measure_jobs), ("growth", measure_growth)):
            if name in arguments.only:
                measure(arguments.build, Path(scratch))


if __name__ == "__main__":
    main()
