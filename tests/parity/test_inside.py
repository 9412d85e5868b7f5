"""What we see inside a model and what it writes, against the exported model in transformers."""

import json

import pytest
import torch
from harness import ROOT, RUN, json_lines, manifest, predictions, results, sample, sets, tomnn
from safetensors import safe_open
from transformers import AutoModelForCausalLM, AutoTokenizer

torch.set_num_threads(1)
torch.set_grad_enabled(False)
EVALUATORS = (
    'evaluators=[{plugin="attention", questions=2}, {plugin="head_removal", questions=48}, '
    '{plugin="patching", pairs=1}]'
)


class Exported:
    def __init__(self, run, folder, *more):
        tomnn("export", run, "--out", folder, *more)
        self.model = AutoModelForCausalLM.from_pretrained(
            folder, attn_implementation="eager"
        ).eval()
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        llama = self.model.config.model_type == "llama"
        self.layers = self.model.model.layers if llama else self.model.transformer.h
        self.after_heads = [
            (layer.self_attn.o_proj if llama else layer.attn.c_proj) for layer in self.layers
        ]

    def ids(self, question):
        text = f"{question['context']} {question['prompt']}"
        return self.tokenizer(text, return_tensors="pt")["input_ids"]

    def scores(self, question, words):
        logits = self.model(self.ids(question)).logits[0, -1]
        return logits[self.tokenizer.convert_tokens_to_ids(words)]


@pytest.fixture(scope="module", params=["model={kv_heads=2}", "model.plugin=gpt2"])
def pair(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inside")
    shape = sets("model.width=32", "model.heads=4", "train.steps=60", "train.learning_rate=0.01")
    task = sets("task.test_orders=[2]", 'task.pair_kinds=["presence", "move"]')
    tomnn(
        "run",
        manifest(folder),
        "--out",
        folder / "out",
        *shape,
        *task,
        *sets(request.param, EVALUATORS),
    )
    return folder / "out", Exported(folder / "out" / RUN, folder / "hf")


def test_attention_maps_are_theirs(pair):
    out, theirs = pair
    with safe_open(out / RUN / "evaluators/attention/test_k2-0.safetensors", "pt") as file:
        ids = theirs.ids(file.metadata())
        assert theirs.tokenizer.convert_ids_to_tokens(ids[0]) == json.loads(
            file.metadata()["tokens"]
        )
        maps = theirs.model(ids, output_attentions=True).attentions
        assert len(maps) == 2
        for layer, expected in enumerate(maps):
            assert (file.get_tensor(f"layer{layer}") - expected[0]).abs().max() < 1e-5


def test_removing_a_head_changes_the_answers_that_their_hook_changes(pair):
    out, theirs = pair
    questions = sample(out / RUN / "resolved.toml", "test_k2", "--count=48")

    def answers():
        return [one["choices"][theirs.scores(one, one["choices"]).argmax()] for one in questions]

    whole, changed = answers(), []
    for layer, projection in enumerate(theirs.after_heads):
        for head in range(4):
            mask = (torch.arange(32) // 8 != head).float()
            with projection.register_forward_pre_hook(lambda _, given, mask=mask: given[0] * mask):
                without = answers()
            ours = {
                row["metric"]: float(row["value"])
                for row in results(
                    out, evaluator="head_removal", slice=f"layer={layer}/head={head}"
                )
            }
            changed.append(sum(a != b for a, b in zip(whole, without, strict=True)))
            right = sum(a == one["answer"] for a, one in zip(without, questions, strict=True))
            assert (ours["answers_changed"], ours["accuracy_without"]) == (
                changed[-1] / 48,
                right / 48,
            )
    assert len(set(changed)) > 1


def test_patching_moves_the_odds_as_their_hook_does(pair):
    out, theirs = pair
    lines = json_lines((out / RUN / "evaluators/patching/pairs.jsonl").read_text())
    assert [line["kind"] for line in lines] == ["presence", "move"]
    for line in lines:

        def odds(story, line=line):
            return (
                theirs.scores(story, [line["first"]["answer"], line["second"]["answer"]])
                .diff()
                .item()
            )

        source = theirs.model(theirs.ids(line["second"]), output_hidden_states=True).hidden_states
        before = odds(line["first"])
        assert line["whole_effect"] == pytest.approx(odds(line["second"]) - before, abs=1e-4)
        for layer, effects in enumerate(line["effects"]):
            for token, effect in enumerate(effects):
                here = (torch.arange(len(effects)) == token).view(1, -1, 1)

                def patch(_, given, here=here, states=source[layer]):
                    return (torch.where(here, states, given[0]), *given[1:])

                with theirs.layers[layer].register_forward_pre_hook(patch):
                    assert effect == pytest.approx(odds(line["first"]) - before, abs=1e-4)
    assert max(abs(effect) for line in lines for effect in line["effects"][0]) > 0.01


def test_their_greedy_decoding_of_a_kept_checkpoint_writes_what_ours_does(tmp_path):
    file = ROOT / "experiments/reverse.toml"
    options = sets(
        "train.steps=90",
        "train.keep_every=60",
        "task.test_lengths=[7]",
        "evaluation.questions=24",
        "train.validate_every=0",
    )
    tomnn("run", file, "--out", tmp_path / "out", *options)
    tomnn("evaluate", tmp_path / "out" / RUN, "--step=60", "--out", tmp_path / "early")
    theirs = Exported(tmp_path / "out" / RUN, tmp_path / "hf", "--step=60")
    ours = predictions(tmp_path / "early" / RUN, "test_l7")
    assert ours != predictions(tmp_path / "out" / RUN, "test_l7")
    for question, row in zip(sample(file, "test_l7", "--count=24"), ours, strict=True):
        ids = theirs.ids(question)
        written = theirs.model.generate(ids, do_sample=False, max_new_tokens=24)[0, ids.shape[1] :]
        words = theirs.tokenizer.convert_ids_to_tokens(written)
        assert " ".join(words[:-1] if words[-1] == "<end>" else [*words, "…"]) == row["prediction"]
