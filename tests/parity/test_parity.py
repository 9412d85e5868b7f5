"""Our files, read by the real transformers, datasets, TensorBoard, pandas and jsonschema."""

import json
import random
import shutil
import signal
import time
import tomllib

import datasets
import jsonschema
import pandas as pd
import pytest
import torch
from harness import (
    QUICKSTART,
    ROOT,
    RUN,
    TINY,
    checkpoints,
    json_lines,
    manifest,
    refusal,
    results,
    run_on,
    sample,
    sets,
    start,
    tomnn,
    wait_until,
)
from safetensors.torch import load_file, save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from transformers import AutoModelForCausalLM, AutoTokenizer

torch.set_num_threads(1)


@pytest.mark.parametrize(
    "settings",
    [
        ["model.plugin=llama", "model.rotary_base=500", "vocabulary.phrases=false"],
        ["model.plugin=llama", "model.kv_heads=2", "model.tied_head=true", "vocabulary.size=99"],
        ["model.plugin=gpt2"],
        ["model.plugin=gpt2", "model.tied_head=true"],
    ],
    ids=" ".join,
)
def test_transformers_gives_our_token_ids_and_logits(tmp_path, settings):
    (tmp_path / "names.txt").write_text("Zoë\nJean Luc\nJean\nO'Neil\n李\n<b>\n")
    file = manifest(tmp_path, TINY.replace("hard_questions = 0", 'names_file = "names.txt"'))
    shape = sets(
        "model.width=32", "model.heads=4", "train.steps=60", "train.learning_rate=0.01", *settings
    )
    tomnn("run", file, "--out", tmp_path / "out", *shape)
    run = tmp_path / "out/runs/seed-0"
    tomnn("export", run, "--out", tmp_path / "hf")
    model = AutoModelForCausalLM.from_pretrained(tmp_path / "hf").eval()
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "hf")

    (question,) = sample(file, "test_k3", "--count=1")
    chance = random.Random(0)
    pieces = [
        *tokenizer.get_vocab(),
        "Jean\tLuc",
        "Lucy",
        "é",
        "\u00a0",
        "_",
        "\\",
        "moved  the",
        "“",
        "—",
        "，",
        "\u3000",
        "e\u0301",
        "€",
        "😀",
    ]
    noise = "".join(
        chance.choice(sorted(pieces)) + chance.choice(["", " ", " ", "\n"]) for _ in range(70)
    )
    for context, prompt in (
        (question["context"], question["prompt"]),
        (noise + " Jean", "Luc is in"),
    ):
        reply = json.loads(
            tomnn("ask", run, f"--context={context}", f"--prompt={prompt}", "--json").stdout
        )
        encoded = tokenizer(f"{context} {prompt}", return_tensors="pt")
        assert encoded["input_ids"][0].tolist() == reply["tokens"]
        with torch.no_grad():
            theirs = model(**encoded).logits[0, -1].log_softmax(0)
        ranked = [entry for entry in reply["ranking"] if entry["token"] != "<unk>"]
        ours = torch.tensor([entry["probability"] for entry in ranked], dtype=torch.float64).log()
        assert (
            theirs[tokenizer.convert_tokens_to_ids([entry["token"] for entry in ranked])] - ours
        ).abs().max() < 1e-4


def test_a_model_without_a_counterpart_says_so(tmp_path):
    tomnn("run", manifest(tmp_path), "--out", tmp_path / "out", *sets("model.plugin=canon"))
    assert "no Hugging Face counterpart" in refusal(
        "export", tmp_path / "out/runs/seed-0", "--out", tmp_path / "hf"
    )


@pytest.fixture(scope="module")
def resumed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("resumed")
    settings = sets(
        "train.steps=800",
        "train.checkpoint_every=30",
        "evaluation.every=25",
        'evaluators=["accuracy", {plugin="probe", scenes=16, save_states=true}]',
    )
    command = ["run", manifest(folder), "--out", folder / "out", *settings]
    process = start(*command)
    wait_until(lambda: checkpoints(folder / "out/runs/seed-0"), process)
    process.send_signal(signal.SIGTERM)
    process.communicate()
    assert "resuming" in tomnn(*command).stderr
    return folder / "out"


def test_tensorboard_reads_the_curve_of_a_resumed_run_once(resumed):
    run = resumed / "runs/seed-0"
    events = EventAccumulator(str(run / "tensorboard")).Reload()
    curve = json_lines((run / "metrics.jsonl").read_text())
    assert [event.step for event in events.Scalars("loss")] == list(range(10, 801, 10))
    assert [event.value for event in events.Scalars("loss")] == pytest.approx(
        [line["loss"] for line in curve]
    )
    times = [event.wall_time for event in events.Scalars("loss")]
    assert time.time() - 3600 < times[0] < times[-1] < time.time()
    assert times == sorted(times)
    rows = pd.read_csv(resumed / "history.csv").query(
        "metric == 'accuracy' and slice == 'all' and split == 'test_k2'"
    )
    drawn = events.Scalars("accuracy/test_k2")
    assert [event.step for event in drawn] == list(rows["step"]) == list(range(25, 801, 25))
    assert [event.value for event in drawn] == pytest.approx(list(rows["value"]))


def test_tensorboard_follows_a_live_run_through_a_kill_and_never_doubles_back(tmp_path):
    settings = sets("train.steps=1500", "train.checkpoint_every=400")
    command = ["run", manifest(tmp_path), "--out", tmp_path / "out", *settings]
    folder = tmp_path / "out" / RUN / "tensorboard"
    process = start(*command)
    wait_until(lambda: checkpoints(folder.parent), process)
    events = EventAccumulator(str(folder), purge_orphaned_data=False)  # it keeps the file open

    def steps():
        return [event.step for event in events.Reload().Scalars("loss")]

    wait_until(lambda: steps()[-1] > 400, process)
    process.kill()
    process.communicate()
    assert steps()[-1] < 1500
    tomnn(*command)
    assert steps() == list(range(10, 1501, 10))


def test_weights_saved_again_by_the_official_library_load_with_a_note(resumed, tmp_path):
    run = shutil.copytree(resumed / RUN, tmp_path / "run")
    file = run / "model.safetensors"
    ours = file.read_bytes()
    save_file({name: tensor.clone() for name, tensor in load_file(file).items()}, file)
    assert "has no checksum" in tomnn("evaluate", run, "--out", tmp_path / "again").stderr
    assert results(tmp_path / "again") == results(resumed)
    file.write_bytes(ours[:-9] + bytes([ours[-9] ^ 1]) + ours[-8:])
    assert "is damaged" in refusal("evaluate", run, "--out", tmp_path / "altered")


def test_pandas_and_safetensors_load_our_files_with_no_options(resumed):
    run = resumed / "runs/seed-0"
    table = pd.read_csv(resumed / "results.csv")
    assert all(table[column].dtype == float for column in ("value", "low", "high"))
    predictions = pd.read_json(run / "predictions/test_k2.jsonl", lines=True)
    headline = table.query("split == 'test_k2' and slice == 'all' and metric == 'accuracy'")
    assert predictions["correct"].mean() == headline["value"].item()
    assert load_file(checkpoints(run)[0])["weight.head"].equal(
        load_file(run / "model.safetensors")["head"]
    )
    assert load_file(run / "evaluators/probe/states.safetensors")["layer2"].shape == (16 * 11, 16)


def test_an_exported_sequence_model_has_its_end_token_and_its_line_breaks(tmp_path):
    rows = [
        {"context": f"café {a} \n {b}\n\n{c}", "prompt": "so", "answer": f"{b}\n{a}"}
        for a in "xyz"
        for b in "xyz"
        for c in "xyz"
    ]
    settings = ["vocabulary.answers=sequence", "train.steps=300", "train.learning_rate=0.01"]
    run_on(tmp_path, *settings, train=rows[1:], test=rows[:1])
    tomnn("export", tmp_path / "out" / RUN, "--out", tmp_path / "model")
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "model")
    model = AutoModelForCausalLM.from_pretrained(tmp_path / "model")
    assert tokenizer.eos_token_id == model.config.eos_token_id is not None
    context = rows[5]["context"].replace("é", "e\u0301")
    asked = tomnn("ask", tmp_path / "out" / RUN, "--context", context, "--prompt=so", "--json")
    ours = json.loads(asked.stdout)
    prompt = tokenizer(f"{context} so", return_tensors="pt")
    assert prompt["input_ids"][0].tolist() == ours["tokens"]
    assert tokenizer.unk_token_id not in ours["tokens"]
    assert ours["answer"] == rows[5]["answer"]
    written = model.generate(**prompt, max_new_tokens=9)[0, len(ours["tokens"]) :]
    assert tokenizer.convert_ids_to_tokens(written) == ["y", "\n", "x", "<end>"]


def test_datasets_loads_an_exported_split(tmp_path):
    exported = tomnn("sample", QUICKSTART, "--split=hard_k3", "--json").stdout
    (tmp_path / "split.jsonl").write_text(exported)
    loaded = datasets.Dataset.from_json(str(tmp_path / "split.jsonl"), cache_dir=str(tmp_path))
    assert loaded.to_list() == json_lines(exported)


def test_the_schema_accepts_every_manifest_and_catches_mistakes(resumed):
    schema = json.loads(tomnn("schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    for file in [
        *ROOT.glob("experiments/**/*.toml"),
        *ROOT.glob("share/templates/**/*.toml"),
        resumed / "runs/seed-0/resolved.toml",
    ]:
        validator.validate(tomllib.loads(file.read_text()))
    for old, new in (
        ("width", "widht"),
        ("steps = 20", "steps = -1"),
        ("heads = 2", "heads = '2'"),
    ):
        assert not validator.is_valid(tomllib.loads(TINY.replace(old, new)))
