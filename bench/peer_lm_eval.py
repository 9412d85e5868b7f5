"""lm-evaluation-harness on the lines of `tomnn sample --json`: peer_lm_eval.py MODEL FILE BATCH.

It prints the log-likelihood of every choice, as JSON.
"""

import json
import sys
from pathlib import Path

from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

if __name__ == "__main__":
    model, file, batch_size = sys.argv[1:]
    requests = [
        Instance("loglikelihood", {}, (f"{line['context']} {line['prompt']}", f" {choice}"), 0)
        for line in map(json.loads, Path(file).read_text().splitlines())
        for choice in line["choices"]
    ]
    harness = HFLM(model, device="cpu", dtype="float32", batch_size=int(batch_size))
    print(json.dumps([log for log, _ in harness.loglikelihood(requests, disable_tqdm=True)]))
