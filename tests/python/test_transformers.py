"""The plugin `transformers`, with fresh weights and with pretrained ones."""

import json

import pytest
import torch
from harness import (
    PYTHON,
    ROOT,
    plan,
    predictions,
    results,
    tensors,
)
from python_harness import project, tomnn, variants
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    GPT2Config,
    GPT2LMHeadModel,
    PreTrainedTokenizerFast,
)

from tomnn.host.errors import Rejected
from tomnn.hugging_face.plugin import Transformers
from tomnn.hugging_face.scorer import Scorer

TASK = 'task.plugin = "mine.py:Last"\nevaluators = ["accuracy", "minimal_pairs", "probe"]\n'
TASK += 'model = { plugin = "transformers", width = 16, heads = 2, feed_forward = 16 }\n'
EXPERTS = "model.architecture = 'mixtral'\nmodel.config.num_local_experts = 4\n"
SWEEP = TASK + variants(
    qwen3="model = { architecture = 'qwen3', config = { head_dim = 4, attention_dropout = 0.1 } }",
    neox="model.architecture = 'gpt_neox'",
    mamba="model.architecture = 'mamba'\ntrain.steps = 5",
    experts=EXPERTS + "sweep = [{ 'model.config.router_aux_loss_coef' = [0, 1.0] }]",
    untuned="model.pretrained = 'pretrained'\ntrain.steps = 0",
    tuned="model.pretrained = 'pretrained'\ntrain.steps = 60",
)


def save_pretrained(folder):
    """A random GPT-2, whose tokeniser cuts each word of the task into a space and its letters."""
    pieces = Tokenizer(models.BPE())
    pieces.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    pieces.train_from_iterator([""], trainers.BpeTrainer(initial_alphabet=alphabet))
    PreTrainedTokenizerFast(tokenizer_object=pieces).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"n_embd": 16, "n_layer": 1, "n_head": 2, "bos_token_id": 0, "eos_token_id": 0}
    GPT2LMHeadModel(GPT2Config(vocab_size=256, **shape)).save_pretrained(folder)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transformers")
    save_pretrained(folder / "pretrained")
    said = tomnn("run", project(folder, SWEEP), "--out", folder / "out").stderr
    assert "model.heads = 2 has no effect on mamba" in said
    return folder


def run_of(folder, variant):
    (run,) = (folder / "out/runs").glob(f"{variant}_*")
    return run


def test_each_architecture_has_the_shared_sizes_and_its_own_config(folder):
    def size(run, name):
        return len(tensors(run_of(folder, run) / "model.safetensors")[name]) // 4

    assert size("qwen3", "model.layers.1.self_attn.q_proj.weight") == 16 * 2 * 4
    assert size("neox", "gpt_neox.layers.1.mlp.dense_h_to_4h.weight") == 16 * 16
    assert size("mamba", "backbone.layers.1.mixer.D") == 2 * 16
    probed = {row["variant"] for row in results(folder / "out", metric="probe_accuracy")}
    assert probed == {"qwen3", "neox", "mamba", "experts", "untuned", "tuned"}


def test_the_study_of_pretraining_plans_two_models_of_one_size(folder):
    manifest = ROOT / "experiments/replication/pretraining.toml"
    local = f"--set=model.pretrained={folder / 'pretrained'}"
    pretrained, fresh = plan(manifest, local, env=PYTHON)
    size = AutoModelForCausalLM.from_pretrained(folder / "pretrained").num_parameters()
    assert pretrained["parameters"] == fresh["parameters"] == size


def test_the_balancing_loss_moves_the_router(folder):
    runs = sorted((folder / "out/runs").glob("experts_*"))
    idle, balanced = (tensors(run / "model.safetensors") for run in runs)
    name = "model.layers.0.mlp.gate.weight"
    assert idle[name] != balanced[name]


def test_with_no_steps_the_scores_are_those_of_score_hf(folder, tmp_path):
    command = ["score", folder / "tiny.toml", "--hf", folder / "pretrained", "--out", tmp_path]
    tomnn(*command)
    scored = predictions(tmp_path / "runs/seed-0", "test")
    own = predictions(run_of(folder, "untuned"), "test")
    for ours, theirs in zip(own, scored, strict=True):
        assert ours.pop("probabilities") == pytest.approx(theirs.pop("probabilities"), rel=1e-4)
        assert ours == theirs


@pytest.mark.parametrize("variant", ["qwen3", "tuned"])
def test_an_export_loads_in_transformers_and_answers_as_the_run_did(folder, tmp_path, variant):
    run = run_of(folder, variant)
    tomnn("export", run, "--out", tmp_path)
    model = AutoModelForCausalLM.from_pretrained(tmp_path).eval()
    scorer = Scorer("", model, AutoTokenizer.from_pretrained(tmp_path), chat=False)
    samples = json.loads((run / "results.json").read_text())["samples"]
    with torch.no_grad():
        (reply,) = scorer.answer([(f"{samples[0]['context']} last ?", ["a", "b", "c"])])
    expected = torch.tensor(reply["log_probabilities"]).exp().tolist()
    assert predictions(run, "test")[0]["probabilities"] == pytest.approx(expected, rel=1e-3)
    assert sum(expected) > 0.3  # it has learned at least which tokens are answers


def test_fresh_weights_follow_the_seed_and_keep_the_shapes_and_the_tokeniser(folder):
    def loaded(seed, **options):
        torch.manual_seed(seed)
        return Transformers(9, 32, pretrained=str(folder / "pretrained"), **options)

    stored, fresh = loaded(1), loaded(1, fresh_weights=True)
    again, other = (loaded(seed, fresh_weights=True).model.state_dict() for seed in (1, 2))
    assert fresh.scorer.model is fresh.model
    assert fresh.scorer.tokenizer.get_vocab() == stored.scorer.tokenizer.get_vocab()
    for name, weight in stored.model.state_dict().items():
        drawn = fresh.model.state_dict()[name]
        assert drawn.shape == weight.shape and drawn.equal(again[name])
        if weight.dim() == 2:
            assert not drawn.equal(weight) and not drawn.equal(other[name])


def test_a_misspelt_name_is_refused_and_remote_code_runs_only_if_asked(tmp_path, monkeypatch):
    monkeypatch.setenv("USE_HUB_KERNELS", "NO")
    with pytest.raises(Rejected, match='did you mean "qwen3"'):
        Transformers(9, 32, "Qwen3")
    with pytest.raises(Rejected, match="did you mean head_dim"):
        Transformers(9, 32, "qwen3", config={"head_dims": 4})
    mark = tmp_path / "ran"
    (tmp_path / "own.py").write_text(f"open({str(mark)!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(Rejected, match="trust_remote_code"):
        Transformers(9, 32, pretrained=str(tmp_path))
    assert not mark.exists()
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "hf"))
    with pytest.raises(AttributeError, match="Config"):
        Transformers(9, 32, pretrained=str(tmp_path), trust_remote_code=True)
    assert mark.exists()
