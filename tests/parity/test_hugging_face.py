"""`tomnn score --hf`, through the real transformers."""

import json
import math
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from harness import (
    FILE_TASK,
    PYTHON,
    RUN,
    TINY,
    accuracy,
    estimate,
    manifest,
    predictions,
    results,
    sets,
    tomnn,
    write_records,
)
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    BartConfig,
    BartForConditionalGeneration,
    GPT2Config,
    GPT2LMHeadModel,
    LlamaConfig,
    LlamaForCausalLM,
    PreTrainedTokenizerFast,
)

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
    assert "parameters, an external model" in tomnn(*command, env=PYTHON).stdout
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
        if question["choices"][1] == "red":  # without what goes on to "red box"
            expected[1] += math.log1p(-math.exp(expected[0] - expected[1]))
        likely = [log for log in expected if log > -80]  # a file's floats go no lower
        found = [math.log(share) for share in line["probabilities"] if share > math.exp(-80)]
        assert found == pytest.approx(likely, abs=1e-3)
        assert line["prediction"] == question["choices"][expected.index(max(expected))]


def word_tokenizer(words, single=None):
    """It splits as Qwen's does: digits one by one, and a line break with the mark before it."""
    words = ["<unk>", "</s>", "[CLS]", "<think>", "</think>", *words]
    core = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, "<unk>"))
    rule = r"</?think>|[^\r\n\p{L}\p{N}<]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}<]+[\r\n]*|\s*[\r\n]+|\s"
    core.pre_tokenizer = pre_tokenizers.Split(Regex(rule), "isolated")
    if single:
        marks = [("</s>", 1), ("[CLS]", 2)]
        core.post_processor = processors.TemplateProcessing(single=single, special_tokens=marks)
    return PreTrainedTokenizerFast(tokenizer_object=core, unk_token="<unk>", eos_token="</s>")


def teach(folder, tokenizer, *texts):
    """A tiny GPT-2 that knows these texts by heart."""
    torch.manual_seed(0)
    shape = {"n_embd": 32, "n_layer": 1, "n_head": 2, "n_positions": 32}
    model = GPT2LMHeadModel(
        GPT2Config(vocab_size=len(tokenizer), bos_token_id=1, eos_token_id=1, **shape)
    )
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    rows = [torch.tensor([tokenizer.encode(text) + [1]]) for text in texts]
    for _ in range(120):
        optimizer.zero_grad()
        sum(model(row, labels=row).loss for row in rows).backward()
        optimizer.step()
    for part in (model, tokenizer):
        part.save_pretrained(folder / "model")
    return model.eval()


def score_model(folder, rows, *flags, model="model", env=PYTHON):
    write_records(folder / "test.jsonl", [{"context": ""} | row for row in rows])
    file = manifest(folder, "task = {plugin = 'file', test = ['test.jsonl']}")
    tomnn("score", file, "--hf", model, "--out=out", *flags, env=env, cwd=folder)
    return predictions(folder / "out" / RUN, "test")


def test_a_choice_that_begins_another_can_win_and_can_lose_and_an_unspelt_one_is_left_out(tmp_path):
    teach(tmp_path, word_tokenizer(["Eggs", "Hens", " ", *"123"]), "Eggs 12", "Hens 1")
    rows = [
        {"prompt": "Eggs", "answer": "12", "choices": ["1", "12", "3"]},
        {"prompt": "Hens", "answer": "1", "choices": ["1", "12", "3"]},
        {"prompt": "Hens", "answer": "1", "choices": ["1", "9"]},
        {"prompt": "Hens", "answer": "9", "choices": ["1", "9"]},
    ]
    assert [row["correct"] for row in score_model(tmp_path, rows)] == [True, True, False]
    assert estimate(tmp_path / "out", "test", "chance")["count"] == 3


def test_the_prompt_has_the_tokenisers_own_start_mark_and_its_spelling_of_a_line_break(tmp_path):
    tokenizer = word_tokenizer(["Where", "?", "\n", "?\n", "box", "bag"], single="[CLS] $A")
    model = teach(tmp_path, tokenizer, "Where?\nbox")
    rows = [{"prompt": "Where", "answer": "box", "choices": ["box", "bag"]}]
    (line,) = score_model(tmp_path, rows, "--template={prompt}?\n")
    shares = model(torch.tensor([tokenizer.encode("Where?\n")])).logits[0, -1].softmax(0)
    expected = shares[tokenizer.convert_tokens_to_ids(["box", "bag"])].tolist()
    assert line["probabilities"] == pytest.approx(expected, rel=1e-3)
    assert accuracy(tmp_path / "out", "test", metric="vocabulary_accuracy") == 1


@pytest.mark.parametrize(
    "opening",
    ["{% if enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}", "<think>\n", ""],
    ids=["by a switch", "in the template", "by itself"],
)
def test_a_thinking_model_answers_after_an_empty_thinking_block(tmp_path, opening):
    tokenizer = word_tokenizer(["Where", " is", " it", "?", ":", "?:", "\n", "\n\n", "box", "bag"])
    tokenizer.chat_template = "{{ messages[0].content }}:" + opening
    teach(tmp_path, tokenizer, "Where is it?:<think>\n\n</think>\n\nbox")
    rows = [{"prompt": "Where is it?", "answer": "box", "choices": ["box", "bag"]}]
    (line,) = score_model(tmp_path, rows, "--chat")
    assert line["probabilities"][0] > 0.9


def test_a_model_writes_its_answers_in_process_and_from_a_real_server(tmp_path):
    tokenizer = word_tokenizer(["Eggs", "Hens", "Cows", ":", " ", *"123"])
    tokenizer.backend_tokenizer.decoder = decoders.Fuse()
    tokenizer.chat_template = "{{ messages[0].content }}:"
    teach(tmp_path, tokenizer, "Eggs:12", "Hens:3", "Cows:")
    rows = [{"prompt": prompt, "answer": 12.0} for prompt in ("Eggs", "Hens", "Cows")]
    flags = ["--template={prompt}", "--max-tokens=4", *sets("vocabulary.answers=sequence")]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = [Path(sys.executable).with_name("transformers"), "serve", tmp_path / "model"]
    server = subprocess.Popen([*serve, "--host=127.0.0.1", f"--port={port}"])
    try:
        written = score_model(tmp_path, rows, "--chat", *flags)
        assert [row["prediction"] for row in written] == ["12.0", "3", ""]
        command = ["score", "test.jsonl", f"--url=http://127.0.0.1:{port}/v1", "--out=served"]
        command += ["--model", tmp_path / "model", "--retries=20", *flags]
        tomnn(*command, env=PYTHON, cwd=tmp_path)  # it asks again until the server is up
    finally:
        server.kill()
        server.wait()
    assert predictions(tmp_path / "served" / RUN, "test") == written
    about = json.loads((tmp_path / "served" / RUN / "provenance.json").read_text())["model"]
    assert about["prompt_tokens"] == 6


def test_an_exported_tokeniser_splits_numbers_as_training_did(tmp_path):
    rows = [{"context": "Zoe has 120 eggs.", "prompt": "And 7 more?", "answer": "127"}]
    file = write_records(tmp_path / "a.jsonl", rows)
    more = sets(f"task.train={file}", "vocabulary.digits=true", "vocabulary.answers=sequence")
    tomnn("run", manifest(tmp_path, FILE_TASK), "--out", tmp_path / "own", *more)
    tomnn("export", tmp_path / "own" / RUN, "--out", tmp_path / "model")
    tokenizer = PreTrainedTokenizerFast.from_pretrained(tmp_path / "model")
    tokens = tokenizer.encode("Zoe has 1272 eggs.", add_special_tokens=False)
    assert len(tokens) == 8 and tokenizer.unk_token_id not in tokens
    assert tokenizer.decode(tokens[2:6]) == "1272"


def test_an_encoder_decoder_model_is_scored_whole(tmp_path):
    tokenizer = word_tokenizer(
        ["Where", " is", " it", "red", " box", "bag"], single="[CLS] $A </s>"
    )
    torch.manual_seed(0)
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    shape = {
        f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()
    }
    config = BartConfig(
        vocab_size=len(tokenizer), d_model=16, init_std=0.5, decoder_start_token_id=1, **shape
    )
    model = BartForConditionalGeneration(config).eval()
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "model")
    choices = ["red box", "bag"]
    rows = [
        {"prompt": text, "answer": "bag", "choices": choices} for text in ("Where", "Where is it")
    ]
    for row, line in zip(rows, score_model(tmp_path, rows), strict=True):
        for choice, share in zip(choices, line["probabilities"], strict=True):
            labels = tokenizer.encode(choice)
            logits = model(
                torch.tensor([tokenizer.encode(row["prompt"])]), labels=torch.tensor([labels])
            ).logits
            logs = logits[0].log_softmax(-1)[range(len(labels)), labels]
            assert math.log(share) == pytest.approx(logs[1:-1].sum().item(), abs=1e-3)
    record = json.loads((tmp_path / "out" / RUN / "provenance.json").read_text())
    assert record["model"]["parameters"] == model.num_parameters()


def test_the_revision_of_a_model_on_the_hub_is_recorded(subwords, tmp_path):
    commit, repository = "0123456789" * 4, tmp_path / "hub/models--lab--tiny"
    shutil.copytree(subwords[0], repository / "snapshots" / commit)
    manifest(repository, commit, "refs/main")
    score_model(
        tmp_path,
        QUESTIONS[:1],
        model="lab/tiny",
        env=PYTHON | {"HF_HUB_CACHE": str(tmp_path / "hub")},
    )
    assert (
        json.loads((tmp_path / "out" / RUN / "provenance.json").read_text())["model"]["revision"]
        == commit
    )


def test_what_does_not_load_is_named(tmp_path):
    command = ["score", manifest(tmp_path), "--out", tmp_path / "out", "--hf", tmp_path]
    assert "does not load as a causal" in tomnn(*command, env=PYTHON, code=2).stderr
    assert "TOMNN_PYTHON" in tomnn(*command, env={"TOMNN_PYTHON": "/none"}, code=2).stderr
