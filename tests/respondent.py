"""An external model for `tomnn score`: it answers by the rule "last named", from the text alone.

    respondent.py FOLDER

It logs its starts and questions in FOLDER. If that holds a file "fault", with a name and a number,
it goes wrong in that way at that question.
"""

import json
import os
import re
import signal
import sys
import time
from pathlib import Path


def last_named(question):
    """Where the object was when the last person in the question first left."""
    name = re.findall(r"(\w+) thinks? the \w+ is in", question["prompt"])[0]
    before = question["context"].split(f"{name} exited")[0]
    return re.findall(r"(?:initially in the|moved the \w+ to) (\w+)", before)[-1]


def faulty_line(fault, question):
    if fault == "dies":
        sys.exit(3)
    if fault == "is killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "stalls":
        time.sleep(600)
    replies = {
        "strays": {"answer": "moon"},
        "points": {"answer": 1},
        "misspells": {"anwser": "box"},
        "miscounts": {"probabilities": [0.5, 0.5]},
        "gives logits": {"probabilities": [2.5, -1, 0]},
        "gives NaN": {"probabilities": [float("nan"), 0, 0]},
    }
    lines = {"skips": "", "chatters": "Loading...", "has no id": '{"answer": "box"}'}
    return lines[fault] if fault in lines else json.dumps({"id": question["id"]} | replies[fault])


def main():
    folder = Path(sys.argv[1])
    fault, at = ("", 0)
    if (folder / "fault").exists():
        fault, at = json.loads((folder / "fault").read_text())
    with (folder / "starts").open("a") as starts:
        print(os.getpid(), file=starts)
    number = 0
    with (folder / "asked").open("a") as asked:
        for line in sys.stdin:
            if not line.strip():
                continue
            question = json.loads(line)
            print(line, end="", file=asked, flush=True)
            number += 1
            good = json.dumps({"id": question["id"], "answer": last_named(question)})
            print(faulty_line(fault, question) if number == at else good, flush=True)


if __name__ == "__main__":
    main()
