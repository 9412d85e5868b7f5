"""Times tomnn and its peers in turns, on the same cores, weights and questions."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest import mock

from contest import HYBRID, WIDE, Contender, Contest
from whole_commands import MEASURES

Rates = dict[str, dict[str, float]]  # FLOP/s, by library and precision, and then by width

HUGGING_FACE = (("hugging_face", "eager"), ("hugging_face", "compile"))
PYTORCH = (("llama", "eager"), ("llama", "compile"))
JAX = (("jax", "heads_first"), ("jax", "tokens_first"))
AVX2 = {
    "TOMNN_KERNELS": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    # The compiler's usual cache would give it code for the whole processor.
    "TORCHINDUCTOR_CACHE_DIR": f"{tempfile.gettempdir()}/torchinductor_avx2_{os.getuid()}",
}


@dataclass
class Case:
    title: str
    work: str
    settings: list[str]
    peers: tuple[tuple[str, str], ...] = HUGGING_FACE + PYTORCH + JAX  # names and forms
    environment: dict[str, str] = field(default_factory=dict)  # of every side


CASES = {
    "one": Case("Training, one question per scene", "train", ["task.questions_per_scene=1"]),
    "several": Case("Training, four questions per scene", "train", ["task.questions_per_scene=4"]),
    "wide": Case(
        "Training, width 512, 12 layers",
        "train",
        ["task.questions_per_scene=1", "model.initialization=normal", *WIDE],
    ),
    "hybrid": Case(
        "Training, GRU, attention and GRU",
        "train",
        HYBRID,
        (("hybrid", "eager"), ("hybrid", "compile"), ("hybrid", "unrolled")),
    ),
    "evaluation": Case(
        "Evaluation, 40 questions per scene",
        "evaluate",
        ["task.questions_per_scene=24", "task.hard_questions=0"],
    ),
}
for name in ("one", "several"):
    CASES[f"{name}_avx2"] = replace(
        CASES[name], title=f"{CASES[name].title}, AVX2 alone", environment=AVX2
    )
for name in ("mamba", "deltanet"):
    CASES[name] = Case(
        f"Training, two layers of {name}",
        "train",
        [f"model={{plugin='stack', mixers=['{name}'], layers=2}}", "task.questions_per_scene=1"],
        tuple(
            ("recurrent", form)
            for form in ("eager", "compile", "parallel_eager", "parallel_compile")
        ),
    )


def measure_rates(build: Path, best: Rates) -> dict[str, float]:
    """Raises the rates in `best`. Returns the peak of each precision, as the machine is now."""
    output = subprocess.run(
        [build / "libexec" / "tomnn_bench", "peak"], capture_output=True, check=True
    ).stdout
    peaks: dict[str, float] = {}
    for name, by_width in json.loads(output).items():
        known = best.setdefault(name, {})
        known |= {width: max(rate, known.get(width, 0)) for width, rate in by_width.items()}
        precision = name.split()[1]
        peaks[precision] = max(peaks.get(precision, 0), *by_width.values())
    return peaks


def race(build: Path, case: Case, rates: Rates, rounds: int, scratch: Path) -> None:
    precisions = list(measure_rates(build, rates))  # those that the case's kernels have
    contest = Contest(build, scratch, case.work, case.settings, HUGGING_FACE[0] in case.peers)
    ours = contest.ours()
    sides = {case.title: ours}
    if ours.greeting.get("precision") == "fp32" and "bf16" in precisions:
        sides["The same, in bf16"] = rounded = contest.ours("train.precision=bf16")
        rounded.must_agree(ours, "bf16")

    usual: list[Contender] = []  # Hugging Face's fastest form
    tuned: list[Contender] = []  # the two fastest others, since a short trial can misjudge them
    peer_memory = []
    for precision in precisions:
        for name, form in case.peers:
            peer = contest.peer(name, form, precision, ours)
            print(f"{case.title}: {peer.name}: {1000 * peer.trial:.1f} ms", file=sys.stderr)
            kept, most = (usual, 1) if name == "hugging_face" else (tuned, 2)
            kept.append(peer)
            kept.sort(key=lambda peer: peer.trial)
            if len(kept) > most:
                peer_memory.append(kept.pop().finish())

    peers = usual + tuned
    before = measure_rates(build, rates)
    for _ in range(rounds):
        for contender in (*sides.values(), *peers):
            contender.time()
    peaks = {name: max(rate, before[name]) for name, rate in measure_rates(build, rates).items()}
    best = min(peers, key=Contender.median)
    peer_memory += [peer.finish() for peer in peers]
    for title, side in sides.items():
        share = data = "-"
        if case.work == "train":
            precision = side.greeting["precision"]
            share = (
                f"{side.greeting['flops'] / side.median() / peaks[precision]:.0%} of {precision}"
            )
            data = f"{side.median('data_seconds') / side.median():.1%}"
        against_usual = f"{usual[0].median() / side.median():.2f}x" if usual else "-"
        print(
            f"| {title} | {side.summary()} | {best.summary()}, {best.name} | "
            f"{best.median() / side.median():.2f}x | {against_usual} "
            f"| {share} | {data} | {side.finish():.0f} / {min(peer_memory):.0f} |",
            flush=True,
        )


def main() -> None:
    everything = [*CASES, *MEASURES]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--only", nargs="+", choices=everything, default=everything)
    parser.add_argument("--rounds", type=int, default=5, help="of about a second for each side")
    arguments = parser.parse_args()
    print(f"{len(os.sched_getaffinity(0))} cores")
    cases = [CASES[name] for name in arguments.only if name in CASES]
    if cases:
        rates: Rates = {}
        print(
            "\n| Work | tomnn, ms a step | Fastest peer, ms a step | Ratio | To Hugging Face "
            "| Share of peak | Data | Peak MiB, tomnn / peer |"
        )
        print("|---|--:|--:|--:|--:|--:|--:|--:|")
        for case in cases:
            with (
                tempfile.TemporaryDirectory() as scratch,
                mock.patch.dict(os.environ, case.environment),
            ):
                race(arguments.build, case, rates, arguments.rounds, Path(scratch))
        print()
        for name, by_width in rates.items():
            best = ", ".join(f"{width}: {rate / 1e9:.0f}" for width, rate in by_width.items())
            print(f"{name}, best GFLOP/s by width: {best}")
    for name, measure in MEASURES.items():
        if name in arguments.only:
            with tempfile.TemporaryDirectory() as scratch:
                measure(arguments.build, Path(scratch))


if __name__ == "__main__":
    main()
