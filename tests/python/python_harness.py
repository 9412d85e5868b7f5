"""Starting Python takes seconds, so these tests put many cases into one sweep."""

import shutil
from functools import partial
from pathlib import Path

import harness

tomnn = partial(harness.tomnn, env=harness.PYTHON)
refusal = partial(harness.refusal, env=harness.PYTHON)
start = partial(harness.start, env=harness.PYTHON)
BRIEF = "train = { steps = 30, batch_size = 40, learning_rate = 1e-2, warmup_steps = 2 }\n"


def project(folder, text):
    """A manifest beside copies of the plugins."""
    shutil.copytree(Path(__file__).parent / "plugins", folder, dirs_exist_ok=True)
    return harness.manifest(folder, BRIEF + text)


def variants(**changes):
    return "".join(f"[variants.{name}]\n{text}\n" for name, text in changes.items())
