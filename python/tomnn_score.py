"""The model of `tomnn score --hf`, at the far end of the line protocol."""

import argparse
import gc
import json
import os
import sys
from typing import TextIO

from tomnn.collector import collector_paused
from tomnn.errors import InputError

try:
    with collector_paused():
        import torch

        from tomnn.hugging_face.scorer import Scorer, load
except ModuleNotFoundError as missing:
    sys.exit(
        f"--hf needs torch and transformers, and {sys.executable} has no {missing.name}. "
        "Install it, or name another Python with TOMNN_PYTHON."
    )


def serve(scorer: Scorer, replies: TextIO, max_tokens: int) -> None:
    about = scorer.about()
    print(f"scoring {scorer.name} on {about['device']} in {about['precision']}", file=sys.stderr)
    print(json.dumps({"about": about}), file=replies, flush=True)
    batch = []
    for line in sys.stdin.buffer:
        if line.strip():
            batch.append(json.loads(line))
            continue
        picked = [question for question in batch if question["choices"]]
        picks = scorer.answer([(question["text"], question["choices"]) for question in picked])
        answers = (
            next(picks) if question["choices"] else scorer.write(question["text"], max_tokens)
            for question in batch
        )
        for question, answer in zip(batch, answers, strict=True):
            print(json.dumps({"id": question["id"]} | answer), file=replies)
        replies.flush()
        batch = []


def scorer_for(name: str, chat: bool, device: str) -> Scorer:
    if device == "cuda" and not torch.cuda.is_available():
        sys.exit('train.device is "cuda", and PyTorch finds no GPU; use "auto" or "cpu"')
    on_gpu = device != "cpu" and torch.cuda.is_available()
    try:
        with collector_paused():  # transformers imports most of itself here
            model, tokenizer = load(name, "auto" if on_gpu else torch.float32, remote_code=False)
        gc.freeze()  # all that lives to the end, and need not be searched at exit
        if chat and not tokenizer.chat_template:
            sys.exit(f"--chat: {name} has no chat template; leave the flag out")
        scorer = Scorer(name, model.to("cuda" if on_gpu else "cpu").eval(), tokenizer, chat)
        if not scorer.speller.has_encoder:
            scorer.require_causality()
            if chat:
                scorer.skip_thinking()
    except InputError as error:
        sys.exit(f"--hf {name}: {error}")
    return scorer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--max-tokens", type=int, default=256)
    parser.add_argument("--chat", action="store_true")
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    with os.fdopen(os.dup(1), "w") as replies:
        os.dup2(2, 1)  # whatever a library prints is no reply
        try:
            serve(
                scorer_for(arguments.model, arguments.chat, arguments.device),
                replies,
                arguments.max_tokens,
            )
        except InputError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
