"""The part of ./dev bench that times a model in Python."""

import contextlib
import json
import sys
from pathlib import Path

from contest import HERE, PEER_ENVIRONMENT, QUICKSTART, Contender, Contest, spread, tomnn

PLUGIN = f"model={{plugin='{HERE / 'peer_module.py'}:Transformer'}}"
ONE_EACH = ["task.questions_per_scene=1", "train.precision=fp32"]
BRIEF = ["evaluation.questions=8", "train.validation_questions=8", "train.stop_at_accuracy=0"]
BRIEF += ["train.validate_every=0", "train.checkpoint_every=0", "train.log_every=1"]
ROUNDS = 7
STEPS = 96


def compare_steps(build: Path, scratch: Path, width: int, batch_size: int) -> None:
    batch = [*ONE_EACH, f"train.batch_size={batch_size}"]
    contest = Contest(build, scratch, "train", batch, exported=False)
    contest.ours().close()  # it has written the rows
    settings = [*contest.settings, *BRIEF, PLUGIN, f"model.width={width}"]

    def train(name: str, steps: int) -> Path:
        out = f"--out={scratch / name}"
        tomnn(build, "run", QUICKSTART, out, settings=[*settings, f"train.steps={steps}"])
        return scratch / name / "runs/seed-0"

    def seconds(run: Path) -> float:
        return float(json.loads((run / "provenance.json").read_text())["training_seconds"])

    words = [HERE / "peer.py", "module", "train", train("untrained", 0), contest.rows]
    command = [sys.executable, *map(str, words), "eager", "fp32", "cpu"]
    short = train("short", 3)
    ours, ratios = [], []
    with contextlib.closing(Contender("the plain loop", command, PEER_ENVIRONMENT)) as peer:
        curve = map(json.loads, (short / "metrics.jsonl").read_text().splitlines())
        for point, loss in zip(curve, peer.greeting["check"], strict=True):
            if not abs(point["loss"] - loss) <= 1e-4:
                sys.exit(f"the two sides compute different losses: {point['loss']} and {loss}")
        peer.steps = STEPS
        for number in range(ROUNDS):
            ours.append(1000 * (seconds(train(str(number), STEPS + 3)) - seconds(short)) / STEPS)
            peer.time()
            ratios.append(ours[-1] / 1000 / peer.rounds[-1]["seconds"])
    print(
        f"A Python model of width {width}, {batch_size} questions a step: {spread(ours, ' ms', 1)}"
        f", which is {spread(ratios, 'x')} a plain loop's {peer.summary()}"
    )


def measure_python(build: Path, scratch: Path) -> None:
    for width, batch_size in ((16, 16), (64, 128)):
        compare_steps(build, scratch / str(width), width, batch_size)

    def sweep(runs: int) -> float:
        settings = [*BRIEF, PLUGIN, "train.steps=1", f"sweep=[{{seed={list(range(runs))}}}]"]
        return tomnn(build, "run", QUICKSTART, f"--out={scratch}/of{runs}", settings=settings)[0]

    one, many = sweep(1), sweep(21)
    print(f"A Python run of one step: {one:.1f} s, and {(many - one) / 20:.2f} s for each further")
