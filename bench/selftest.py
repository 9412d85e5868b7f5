"""`tomnn selftest`: does this machine's GPU give the right numbers, resume, fit and keep pace?

Without a GPU the same checks run on the CPU, where the first two take the operations and the
autocast that a GPU would.
"""

import argparse
import contextlib
import csv
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any
from unittest import mock

from contest import HYBRID, QUICKSTART, WIDE, Contender, Contest, tomnn

Figures = dict[str, Any]
Step = tuple[str, Callable[[Path], Figures]]  # a title, and its work in a scratch folder

SECONDS = 570
PAPER = QUICKSTART.parent / "paper" / "main.toml"
REVERSE = QUICKSTART.parent / "reverse.toml"
BRIEF = ["evaluation.questions=8", "train.validation_questions=8", "train.stop_at_accuracy=0"]
MODELS = {name: [f"model.plugin={name}"] for name in ("llama", "gpt2", "canon", "lstm")} | {
    "stack": [
        "model={plugin='stack', mixers=['gru', 'scan', 'attention', 'delta', 'lstm'], layers=5, "
        "convolution=2, position_scheme='alibi'}"
    ],
    "published": [
        "model={plugin='stack', mixers=['mamba', 'attention', 'deltanet'], layers=3, "
        "householders=2, window=8, biased_distances=4}"
    ],
}
# The other starts saturate attention, so that bf16 alone moves some gradients by a tenth.
PLAIN_START = "model.initialization=normal"
# The most that any one parameter's gradient may be off, as a share of its size.
TOLERANCE = {"fp32": 1e-3, "bf16": 0.02}


class OutOfTime(BaseException):
    pass


class Selftest:
    def __init__(self, prefix: Path, device: str, small: bool) -> None:
        self.prefix, self.small = prefix, small
        with tempfile.TemporaryDirectory() as scratch:
            run = self.train(Path(scratch), [f"train.device={device}", "train.steps=1", *BRIEF])
            record = json.loads((run / "provenance.json").read_text())
        self.device = "cpu" if record["device"] == "cpu" else "cuda"
        self.on_device = f"train.device={self.device}"
        self.idle_bytes = record["training_peak_bytes"] if self.device == "cpu" else 0
        keys = ("version", "commit", "libtorch", "device", "gpu", "precision", "kernels", "threads")
        self.machine = {key: record[key] for key in keys if key in record}

    def train(self, out: Path, settings: list[str], manifest: Path = QUICKSTART) -> Path:
        tomnn(self.prefix, "run", manifest, f"--out={out}", settings=settings)
        return out / "runs" / "seed-0"

    def ask(self, program: str, *words: str | Path) -> Figures:
        result = subprocess.run([self.prefix / program, *words], capture_output=True, text=True)
        if result.returncode != 0:
            sys.exit(result.stderr or f"{program} ended with status {result.returncode}")
        figures: Figures = json.loads(result.stdout)
        return figures

    def compare(self, exact: list[str], tried: list[str], _scratch: Path) -> Figures:
        figures = self.ask("libexec/tomnn_bench", "compare", QUICKSTART, *exact, "with", *tried)
        worst, logits = figures["worst_gradient"], figures["logits"]
        limit = TOLERANCE[figures["precision"]]
        # JSON has null for NaN.
        passed = None not in figures.values() and worst <= limit and logits <= 1e-3
        return figures | {"tolerance": limit, "passed": passed}

    def agreement(self) -> Iterator[Step]:
        def quickstart(scratch: Path) -> Figures:
            settings = ["train.steps=500", "evaluation.questions=512"] if self.small else []
            run = self.train(scratch, [self.on_device, *settings])
            with (scratch / "results.csv").open() as file:
                scores = {
                    row["split"]: float(row["value"])
                    for row in csv.DictReader(file)
                    if (row["metric"], row["slice"]) == ("accuracy", "all")
                }
            seconds = json.loads((run / "provenance.json").read_text())["training_seconds"]
            return {
                "accuracy": scores,
                "training_seconds": seconds,
                "passed": scores["test_k1"] >= 0.99,
            }

        yield "the quickstart masters first order", quickstart
        for name, settings in MODELS.items():
            for precision in TOLERANCE:
                exact = [*settings, PLAIN_START, "train.device=cpu", "train.precision=fp32"]
                exact += ["train.batch_size=16"] if self.small else []
                tried = [self.on_device, f"train.precision={precision}"]
                yield (
                    f"{name} in {precision} against the CPU's kernels",
                    partial(self.compare, exact, tried),
                )
        yield "activation checkpointing draws the same dropout again", self.dropout
        yield "decoding with a cache writes what the CPU's kernels write", self.decoding

    def as_on_a_gpu(self) -> contextlib.AbstractContextManager[Any]:
        return mock.patch.dict(
            os.environ, {"TOMNN_KERNELS": "libtorch"} if self.device == "cpu" else {}
        )

    def dropout(self, scratch: Path) -> Figures:
        settings = [*MODELS["published"], PLAIN_START, "model.dropout=0.1", "train.batch_size=16"]
        settings += [self.on_device, "train.precision=fp32"]
        with self.as_on_a_gpu():  # for both sides, as the CPU's kernels draw other masks
            return self.compare(settings, ["train.activation_checkpointing=true"], scratch)

    def decoding(self, scratch: Path) -> Figures:
        model = "model={plugin='stack', mixers=['attention', 'gru', 'mamba', 'deltanet'], width=32}"
        settings = [model, "train.steps=20", "train.batch_size=16", *BRIEF]
        with self.as_on_a_gpu():
            run = self.train(scratch / "own", [*settings, self.on_device], REVERSE)
        tomnn(
            self.prefix, "evaluate", run, f"--out={scratch / 'cpu'}", settings=["train.device=cpu"]
        )
        own, exact = (
            [
                json.loads(line)["best_token"]
                for file in sorted(scratch.glob(f"{out}/runs/*/predictions/*.jsonl"))
                for line in file.read_text().splitlines()
            ]
            for out in ("own", "cpu")
        )
        same = sum(one == other for one, other in zip(own, exact, strict=True)) / len(own)
        return {"same": same, "passed": same >= 0.85}  # rounding may decide a near tie

    def accumulation(self) -> Iterator[Step]:
        size = 256 if self.small else 2048
        base = [self.on_device, PLAIN_START, "train.loss=all", f"train.batch_size={size}"]
        exact = [*base, "train.accumulation=64", "train.precision=fp32"]
        tried = ["train.accumulation=1", "train.precision=bf16"]
        yield (
            f"{size} questions in one pass, against 64 passes in fp32",
            partial(self.compare, exact, tried),
        )

    def resume(self) -> Iterator[Step]:
        steps = 100 if self.small else 600
        settings = [self.on_device, "train.deterministic=true", f"train.steps={steps}", *BRIEF]
        settings.append("train.checkpoint_every=20")

        def killed(scratch: Path) -> Figures:
            whole = self.train(scratch / "whole", settings)
            command = [self.prefix / "bin" / "tomnn", "run", QUICKSTART, f"--out={scratch / 'cut'}"]
            words = [*map(str, command), *(f"--set={setting}" for setting in settings)]
            with subprocess.Popen(
                words, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL
            ) as first:
                while first.poll() is None and not any(
                    scratch.glob("cut/runs/*/checkpoint/step-*")
                ):
                    time.sleep(0.002)
                first.kill()
            last = max(int(file.stem[5:]) for file in scratch.glob("cut/runs/*/checkpoint/step-*"))
            time.sleep(2)  # a GPU's driver is slow to let a killed worker go
            cut = self.train(scratch / "cut", settings)
            weights = [(run / "model.safetensors").read_bytes() for run in (whole, cut)]
            same = weights[0] == weights[1]
            return {"resumed_from": last, "same_weights": same, "passed": same and last < steps}

        def memory(scratch: Path) -> Figures:
            manifest, shape = self.sizes()[-1][1:]
            short = [*shape, self.on_device, "train.steps=3", *BRIEF]
            flags = [f"--set={setting}" for setting in short]
            (plan,) = self.ask("bin/tomnn", "plan", manifest, "--json", *flags)["runs"]
            record = json.loads(
                (self.train(scratch, short, manifest) / "provenance.json").read_text()
            )
            peak = record["training_peak_bytes"] - self.idle_bytes
            ratio = peak / plan["training_bytes"]
            figures = {"planned_bytes": plan["training_bytes"], "peak_bytes": peak, "ratio": ratio}
            return figures | {"passed": self.small or 0.6 <= ratio <= 1.2}

        yield "a killed run resumes to the same weights", killed
        yield f"peak memory of {self.sizes()[-1][0]} against the plan", memory

    def sizes(self) -> list[tuple[str, Path, list[str]]]:
        one_each = ["task.questions_per_scene=1", "model.initialization=normal"]
        paper = ["model.initialization=normal", "train.accumulation=1", "train.beta2=0.98"]
        sizes = [
            ("the quickstart", QUICKSTART, []),
            ("width 512", QUICKSTART, [*one_each, *WIDE]),
            ("the paper's model", PAPER, [*paper, "train.batch_size=64"]),
        ]
        return sizes[: 1 if self.small else 2 if self.device == "cpu" else 3]

    def race(self, manifest: Path, settings: list[str], name: str, scratch: Path) -> Figures:
        contest = Contest(
            self.prefix, scratch, "train", settings, name == "llama", manifest, self.device
        )
        figures: Figures = {}
        if self.device == "cuda" and manifest != PAPER:
            cudnn = {"TOMNN_CUDNN_ATTENTION": "1"}
            with contextlib.closing(contest.ours(environment=cudnn)) as other:
                other.time()
                figures["tomnn_with_cudnn_attention_ms"] = 1000 * other.median()
        with contextlib.ExitStack() as running:
            ours: Contender = running.enter_context(contextlib.closing(contest.ours()))
            form = "eager" if self.small else "compile"
            peer = contest.peer(name, form, ours.greeting["precision"], ours)
            running.callback(peer.close)
            for _ in range(1 if self.small else 3):
                ours.time()
                peer.time()
        return figures | {
            "peer": peer.name,
            "tomnn_ms": 1000 * ours.median(),
            "peer_ms": 1000 * peer.median(),
            "times_as_fast": peer.median() / ours.median(),
        }

    def speed(self) -> Iterator[Step]:
        for title, manifest, settings in self.sizes():
            yield (
                f"a step of {title} against PyTorch",
                partial(self.race, manifest, settings, "llama"),
            )
        if not self.small:
            yield (
                "a step of the GRU hybrid against PyTorch",
                partial(self.race, QUICKSTART, HYBRID, "hybrid"),
            )


def attempt(work: Callable[[Path], Figures]) -> Figures:
    try:
        with tempfile.TemporaryDirectory() as scratch:
            return work(Path(scratch))
    except (SystemExit, OSError, ValueError) as failure:
        return {"passed": False, "error": str(failure)[-2000:]}
    except OutOfTime:
        return {"passed": False, "error": "time ran out; --only gives one check the whole of it"}


def line_for(title: str, figures: Figures) -> str:
    verdict = {True: "ok", False: "FAILED", None: "timed"}[figures.get("passed")]
    numbers = (f"{key} {value:.3g}" for key, value in figures.items() if isinstance(value, float))
    return f"{verdict:7}{title}: {figures.get('error') or ', '.join(numbers)}".removesuffix(": ")


def out_of_time(_signal: int, _frame: FrameType | None) -> None:
    raise OutOfTime


def main() -> int:
    checks = ["agreement", "accumulation", "resume", "speed"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--device", required=True)
    parser.add_argument("--only", choices=checks)
    parser.add_argument("--small", action="store_true")
    arguments = parser.parse_args()
    out: Path = arguments.out
    if out.exists() and (out.is_dir() or b'"tomnn_selftest"' not in out.read_bytes()):
        parser.exit(2, f"error: {out} is not from an earlier selftest; choose another --out\n")
    if not os.access(out.parent, os.W_OK):
        parser.exit(2, f"error: cannot write in {out.parent}; choose another --out\n")

    start = time.monotonic()
    test = Selftest(arguments.prefix, arguments.device, arguments.small)
    print(", ".join(f"{key} {value}" for key, value in test.machine.items()), flush=True)
    report: Figures = {"tomnn_selftest": 1, "small": test.small, **test.machine}
    signal.signal(signal.SIGALRM, out_of_time)
    failures = 0
    for check in [arguments.only] if arguments.only else checks:
        for title, work in getattr(test, check)():
            signal.setitimer(signal.ITIMER_REAL, max(start + SECONDS - time.monotonic(), 0.1))
            figures = attempt(work)
            signal.setitimer(signal.ITIMER_REAL, 0)
            failures += figures.get("passed") is False
            report.setdefault(check, {})[title] = figures
            report["seconds"] = time.monotonic() - start
            out.write_text(json.dumps(report, indent=2) + "\n")
            print(line_for(title, figures), flush=True)
    print(f"{failures} failed, in {report['seconds']:.0f} s. The figures are in {out}.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
