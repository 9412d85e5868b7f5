"""Puts tomnn and the peer at the start, with the same weights and the same questions."""

import atexit
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
QUICKSTART = HERE.parent / "experiments" / "quickstart.toml"
# The peer's loop has these built in.
COMMON = [
    "train.learning_rate=1e-4",
    "train.warmup_steps=0",
    "train.decay_to=1",
    "train.batch_size=128",
]
# tomnn keeps freed memory for the next step, so the peer gets the same advantage.
PEER_ENVIRONMENT = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**36),
    "HF_HUB_OFFLINE": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
}
PEER_NAMES = {"hugging_face": "Hugging Face", "jax": "JAX"}
HYBRID = [
    "model.plugin=stack",
    'model.mixers=["gru", "attention", "gru"]',
    "model.layers=3",
    "model.position_scheme=none",
]
WIDE = [
    "train.batch_size=64",
    "model.width=512",
    "model.layers=12",
    "model.heads=8",
    "model.feed_forward=1408",
]


def spread(values: list[float], unit: str, digits: int = 2) -> str:
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{middle:.{digits}f}{unit} ({low:.{digits}f} to {high:.{digits}f})"


class Contender:
    """A process that times N steps whenever it is sent N."""

    def __init__(
        self, name: str, command: Sequence[str | Path], environment: dict[str, str]
    ) -> None:
        self.name = name
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | environment,
        )
        atexit.register(self.close)
        self.greeting = self.read()
        self.steps = 1
        self.rounds: list[dict[str, float]] = []
        self.time()
        self.steps = max(1, round(0.1 / self.rounds[-1]["seconds"]))
        self.time()
        self.trial = self.rounds[-1]["seconds"]
        self.steps = max(1, round(1 / self.trial))
        self.rounds = []

    def read(self) -> dict[str, Any]:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            sys.exit(f"{self.name} ended early; its message is above")
        reply: dict[str, Any] = json.loads(line)
        return reply

    def time(self) -> None:
        time.sleep(0.25)  # until the threads of the one before have stopped spinning
        print(self.steps, file=self.process.stdin, flush=True)
        self.rounds.append(self.read())

    def must_agree(self, ours: "Contender", precision: str) -> None:
        allowed = 3e-2 if "bf16" in (precision, ours.greeting.get("precision")) else 1e-4
        for mine, theirs in zip(ours.greeting["check"], self.greeting["check"], strict=True):
            if not abs(mine - theirs) <= allowed:
                sys.exit(f"the two sides compute different losses: {mine} and {theirs}")

    def median(self, key: str = "seconds") -> float:
        return statistics.median(entry[key] for entry in self.rounds)

    def summary(self) -> str:
        times = [1000 * entry["seconds"] for entry in self.rounds]
        return f"{statistics.median(times):.2f} ({min(times):.2f} to {max(times):.2f})"

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def finish(self) -> float:
        """Returns its peak resident memory in MiB."""
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())
        assert peak
        self.process.communicate()
        return int(peak[1]) / 1024


def tomnn(build: Path, *words: str | Path, settings: Sequence[str] = ()) -> tuple[float, float]:
    """Returns the seconds and the peak MiB of one command."""
    command = [build / "bin" / "tomnn", *words, *(f"--set={setting}" for setting in settings)]
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            _, status, usage = os.wait4(process.pid, 0)
        except BaseException:
            process.kill()
            raise
        if status != 0:
            log.seek(0)
            sys.exit(log.read())
    return time.perf_counter() - start, usage.ru_maxrss / 1024


@dataclass
class Contest:
    prefix: Path  # a build folder or an installation
    scratch: Path
    work: str
    settings: list[str]
    exported: bool = True  # whether the peers read the model in Hugging Face's form
    manifest: Path = QUICKSTART
    device: str = "cpu"

    def __post_init__(self) -> None:
        self.settings = [*COMMON, *self.settings, f"train.device={self.device}"]
        self.rows = self.scratch / "rows.json"
        self.model = self.scratch / "run/runs/seed-0"
        untrained = ["train.steps=0", "evaluation.questions=1", "train.validation_questions=1"]
        out = f"--out={self.scratch / 'run'}"
        tomnn(self.prefix, "run", self.manifest, out, settings=self.settings + untrained)
        if self.exported:
            tomnn(self.prefix, "export", self.model, "--out", self.scratch / "model")
            self.model = self.scratch / "model"

    def ours(self, *settings: str, environment: dict[str, str] | None = None) -> Contender:
        """It comes first, since it writes the rows."""
        program = self.prefix / "libexec" / "tomnn_bench"
        command = [program, self.work, self.manifest, self.rows]
        words = [*map(str, command), *self.settings, *settings]
        return Contender("tomnn", words, environment or {})

    def peer(self, name: str, form: str, precision: str, ours: Contender) -> Contender:
        script = HERE / ("peer_jax.py" if name == "jax" else "peer.py")
        words = [script, name, self.work, self.model, self.rows]
        command = [sys.executable, *map(str, words), form, precision, self.device]
        peer = Contender(
            f"{PEER_NAMES.get(name, 'PyTorch')}, {form}, {precision}", command, PEER_ENVIRONMENT
        )
        peer.must_agree(ours, precision)
        return peer
