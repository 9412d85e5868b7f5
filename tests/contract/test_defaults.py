"""What the host does for plugins that write only what is required."""

import json
import re

import pytest
from harness import BUILD, ROOT, RUN, accuracy, manifest, plan, refusal, sets, tomnn

PLAIN = f"""
plugin_path = ["{BUILD / "plugins"}"]
task.plugin = "plain_task"
model.plugin = "plain_model"
train = {{steps = 100, batch_size = 32, learning_rate = 0.02, warmup_steps = 5}}
"""


@pytest.mark.parametrize("kind", ["task", "model"])
def test_they_keep_the_contract(kind):
    assert " 0 failed" in tomnn("check", BUILD / f"plugins/plain_{kind}.so").stdout


@pytest.mark.parametrize(("answers", "label"), [("token", {"red box"}), ("sequence", {"<end>"})])
def test_a_task_without_a_lexicon_gets_its_words_and_is_learned(tmp_path, answers, label):
    out = tmp_path / "out"
    tomnn("run", manifest(tmp_path, PLAIN), "--out", out, *sets(f"vocabulary.answers={answers}"))
    tokens = set(json.loads((out / RUN / "vocabulary.json").read_text())["tokens"])
    words = "<pad> <unk> Please Day Rarely Where red box tin cup , . : ? 0 1 2 3 4 5 6 7 8 9"
    assert tokens == set(words.split()) | label
    assert accuracy(out, "test") == 1
    assert "no Hugging Face counterpart" in refusal("export", out / RUN, "--out", tmp_path / "hf")


def test_a_model_without_a_cost_is_counted_as_by_hand(tmp_path):
    (run,) = plan(manifest(tmp_path, PLAIN))
    words, width, questions = 25, 32, 100 * 32
    assert run["parameters"] == words * width + 8 * width * (width + 1) + (width + 1) * words
    forward = run["tokens"] * 16 * width**2 + questions * 2 * width * words
    assert run["flops"] == pytest.approx(3 * forward, rel=1e-3)


def test_the_wrapper_overrides_every_method_of_a_task():
    headers = ROOT / "framework/include/tomnn"
    virtual = re.findall(r"virtual [^~(]*?(\w+)\(", (headers / "task.hpp").read_text())
    assert len(virtual) > 10
    forwarded = re.findall(r"inner_->(\w+)\(", (headers / "task_wrapper.hpp").read_text())
    assert forwarded == virtual
