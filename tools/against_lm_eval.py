"""Compares the log-likelihoods of a `tomnn score --hf` folder with lm-evaluation-harness's.

    against_lm_eval.py FOLDER QUESTIONS_OF_EACH_SPLIT

It needs the tomnn and lm-eval packages, and a scoring of a model on the hub, without shots.
"""

import json
import math
import sys

from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

import tomnn


def main() -> int:
    output, count = tomnn.load(sys.argv[1]), int(sys.argv[2])
    (run,) = output.runs
    settings = json.loads((run / "run.json").read_text())["settings"]
    name, template, chat = (
        json.loads(settings[f"model.{key}"]) for key in ("source", "template", "chat")
    )
    harness = HFLM(name, device="cpu", dtype="float32")

    def log_likelihood(text: str, ending: str) -> float:
        request = Instance("loglikelihood", {}, (text, ending), 0)
        return float(harness.loglikelihood([request], disable_tqdm=True)[0][0])

    ours, theirs = [], []
    for split in output.results["split"].unique():
        for row in output.predictions(split).sample(count, random_state=0).itertuples():
            text = template.format(
                context=row.context, prompt=row.prompt, choices=", ".join(row.choices)
            )
            if chat:
                text = harness.apply_chat_template([{"role": "user", "content": text}])
            # The harness counts the line break that ends a chat template as part of the choice.
            line_break = log_likelihood(text, "") if text.endswith("\n") else 0.0
            for choice, probability in zip(row.choices, row.probabilities, strict=True):
                theirs.append(log_likelihood(text, choice if chat else f" {choice}") - line_break)
                ours.append(math.log(probability))
    gap = max(abs(one - other) for one, other in zip(ours, theirs, strict=True))
    print(f"{len(ours)} of {name}, from {min(ours):.1f} to {max(ours):.1f}: gap {gap:.1e} at most")
    return 0 if gap < 1e-3 else 1


if __name__ == "__main__":
    sys.exit(main())
