"""`tomnn score --hf`, through the real transformers."""

import math
import sys

import pytest
import torch
from harness import RUN, TINY, manifest, predictions, results, sets, tomnn, write_records
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

PYTHON = {"TOMNN_PYTHON": sys.executable, "HF_HUB_OFFLINE": "1"}
QUESTIONS = [
    {"context": context, "prompt": "It is in the", "answer": choices[0], "choices": choices}
    for context in ("Zoë hid it.", "Nobody moved it, and so it lies where it lay.", "")
    for choices in (["red box", "red", "blue tin under the bed"], ["jar", "jug"])
]


def test_an_exported_run_gives_its_own_predictions_and_pairs(tmp_path):
    evaluators = "evaluators=[{plugin='accuracy'}, {plugin='minimal_pairs', pairs=8}]"
    words = [manifest(tmp_path, TINY.replace("steps = 20", "steps = 100")), *sets(evaluators)]
    tomnn("run", *words, "--out", tmp_path / "own")
    tomnn("export", tmp_path / "own" / RUN, "--out", tmp_path / "model")
    command = ["score", *words, "--hf", tmp_path / "model", "--out", tmp_path / "scored"]
    assert "parameters, an outside model" in tomnn(*command, env=PYTHON).stdout
    for split in ("test_k1", "test_k2", "test_k3"):
        own, scored = (predictions(tmp_path / out / RUN, split) for out in ("own", "scored"))
        for ours, theirs in zip(own, scored, strict=True):
            assert theirs.pop("probabilities") == pytest.approx(ours.pop("probabilities"), abs=1e-5)
            assert theirs == ours
    scores = [row for row in results(tmp_path / "own") if row["evaluator"] != "training"]
    assert results(tmp_path / "scored") == scores

    tomnn("run", *words, "--out", tmp_path / "other", *sets("train.steps=1"))
    tomnn("export", tmp_path / "other" / RUN, "--out", tmp_path / "model")
    assert "model.source (was" in tomnn(*command, env=PYTHON, code=2).stderr


@pytest.fixture(scope="module")
def subwords(tmp_path_factory):
    """A random LLaMA with a tokeniser of word pieces, which puts a mark at both ends of a text."""
    folder = tmp_path_factory.mktemp("subwords")
    pieces = Tokenizer(models.BPE())
    pieces.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    pieces.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=290, special_tokens=["<s>", "</s>"], initial_alphabet=alphabet
    )
    pieces.train_from_iterator([str(QUESTIONS)], trainer)
    pieces.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 1)]
    )
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=pieces, bos_token="<s>", eos_token="</s>")
    tokenizer.chat_template = "<s>User: {{ messages[0].content }}\nModel:"
    torch.manual_seed(0)
    shape = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    model = LlamaForCausalLM(LlamaConfig(vocab_size=290, initializer_range=0.2, **shape))
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    return folder, model, tokenizer


@pytest.mark.parametrize("chat", [False, True])
def test_each_choice_gets_the_likelihood_of_all_its_tokens(subwords, tmp_path, chat):
    folder, model, tokenizer = subwords
    write_records(tmp_path / "test.jsonl", QUESTIONS)
    file = manifest(tmp_path, "task = {plugin = 'file', test = ['test.jsonl']}")
    flags = ["--chat"] if chat else []
    tomnn("score", file, "--hf", folder, "--out", tmp_path / "out", *flags, env=PYTHON)
    (scored,) = (tmp_path / "out" / RUN / "predictions").iterdir()
    for question, line in zip(
        QUESTIONS, predictions(tmp_path / "out" / RUN, scored.stem), strict=True
    ):
        text = f"{question['context']} {question['prompt']}".strip()
        text = f"<s>User: {text}\nModel:" if chat else f"<s>{text}"
        prompt = tokenizer.encode(text, add_special_tokens=False)
        expected = []
        for choice in question["choices"]:
            ending = tokenizer.encode(choice if chat else " " + choice, add_special_tokens=False)
            labels = torch.tensor([[-100] * len(prompt) + ending])
            expected.append(
                -model(torch.tensor([prompt + ending]), labels=labels).loss.item() * len(ending)
            )
        likely = [log for log in expected if log > -80]  # a file's floats go no lower
        found = [math.log(share) for share in line["probabilities"] if share > math.exp(-80)]
        assert found == pytest.approx(likely, abs=1e-3)
        assert line["prediction"] == question["choices"][expected.index(max(expected))]


def test_what_does_not_load_is_named(tmp_path):
    command = ["score", manifest(tmp_path), "--out", tmp_path / "out", "--hf", tmp_path]
    assert "does not load as a causal" in tomnn(*command, env=PYTHON, code=2).stderr
    assert "TOMNN_PYTHON" in tomnn(*command, env={"TOMNN_PYTHON": "/none"}, code=2).stderr
