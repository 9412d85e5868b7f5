"""The part of ./dev bench that times a command beside another tool's script for the same job."""

import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path

from contest import HERE, PEER_ENVIRONMENT, QUICKSTART, tomnn

MODEL = "HuggingFaceTB/SmolLM2-135M"
QUESTIONS = 512


def script(name: str, *words: str | Path) -> tuple[float, str]:
    """Its seconds, and the last line that it prints."""
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, HERE / name, *words],
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        env=os.environ | PEER_ENVIRONMENT,
    )
    return time.perf_counter() - start, done.stdout.splitlines()[-1]


def measure_mqar(build: Path, scratch: Path) -> None:
    manifest = QUICKSTART.parent / "published" / "mqar.toml"
    settings = ["sweep=[]", "seed=1", "train.stop_at_accuracy=0.99"]
    ours, _ = tomnn(build, "run", manifest, f"--out={scratch}", settings=settings)
    run = scratch / "runs/seed-1"
    steps = json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])["step"]
    lines = (run / "predictions/test.jsonl").read_text().splitlines()
    score = sum(json.loads(line)["correct"] for line in lines) / len(lines)
    print(f"MQAR: {ours:.1f} s for {score:.1%} after {steps} steps")
    for form in ("every_token", "targets"):
        theirs, said = script("peer_mqar.py", form)
        print(
            f"Compiled PyTorch, {form}: {theirs:.1f} s for {said}; {theirs / ours:.1f}x", flush=True
        )


def measure_hugging_face(build: Path, scratch: Path) -> None:
    def score(questions: int) -> float:
        settings = ["evaluation.splits=['test_k2']", f"evaluation.questions={questions}"]
        out = f"--out={scratch / str(questions)}"
        return tomnn(build, "score", QUICKSTART, f"--hf={MODEL}", out, settings=settings)[0]

    score(4)  # which downloads the model
    file = scratch / "questions.jsonl"
    sample = [f"{build}/bin/tomnn", "sample", str(QUICKSTART), "--split=test_k2", "--json"]
    file.write_bytes(subprocess.check_output([*sample, f"--count={QUESTIONS}"]))
    ours = score(QUESTIONS)
    lines = (
        (scratch / f"{QUESTIONS}/runs/seed-0/predictions/test_k2.jsonl").read_text().splitlines()
    )
    logs = [math.log(share) for line in lines for share in json.loads(line)["probabilities"]]
    print(f"score --hf {MODEL}, on {QUESTIONS} questions: {ours:.1f} s")
    for batch_size in ("8", "32"):
        theirs, said = script("peer_lm_eval.py", MODEL, file, batch_size)
        gap = max(abs(one - other) for one, other in zip(logs, json.loads(said), strict=True))
        if not gap < 1e-3:
            sys.exit(f"the two sides compute log-likelihoods that differ by {gap}")
        print(
            f"lm-eval, in batches of {batch_size}: {theirs:.1f} s; {theirs / ours:.1f}x", flush=True
        )
