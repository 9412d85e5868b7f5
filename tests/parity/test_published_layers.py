"""Mamba, DeltaNet and the experts, against the plain PyTorch of transformers."""

import pytest
import torch
import transformers
from harness import checkpoints, json_lines, manifest, predictions, sample, tomnn
from safetensors.torch import load_file
from torch.func import functional_call
from torch.nn.functional import conv1d, cross_entropy, rms_norm, silu, softplus
from transformers.models.mamba.modeling_mamba import MambaMixer
from transformers.models.mixtral import modeling_mixtral as mixtral
from transformers.models.qwen3_next import modeling_qwen3_next as qwen

torch.set_num_threads(1)
WIDTH, HEADS, HEAD = 24, 2, 12

# The second stage leaves the weights as they are. AdamW's mean is then the gradient of all data.
MANIFEST = f"""
task = {{ plugin = "group", train_length = 21, test_lengths = [70], examples = 3 }}
train = {{ steps = 15, batch_size = 63, learning_rate = 0.02, warmup_steps = 0 }}
stages = [{{}}, {{ train = {{ steps = 1, learning_rate = 0, beta1 = 0, clip_norm = 0 }} }}]

[model]
plugin = "stack"
width = {WIDTH}
heads = {HEADS}
layers = 2
feed_forwards = ["none"]

[variants]
mamba.model.mixers = ["mamba"]
deltanet.model.mixers = ["deltanet"]
product.model = {{ mixers = ["deltanet"], householders = 3, negative_eigenvalues = true }}
ungated.model = {{ mixers = ["deltanet"], householders = 2, forget_gate = false }}
experts.model.mixers = ["mamba"]
experts.model.feed_forwards = ["experts"]
experts.model.experts = 4
experts.model.balance_loss = 0.3
"""


def taps(weight):
    """Ours are [tokens back, channels]."""
    return weight.flip(0).T.unsqueeze(1)


def mamba(own, x):
    config = transformers.MambaConfig(hidden_size=WIDTH)
    theirs = {
        "in_proj.weight": torch.cat([own["input.weight"], own["gate.weight"]]),
        "conv1d.weight": taps(own["convolution"]),
        "conv1d.bias": own["convolution_bias"],
        "x_proj.weight": own["selection.weight"],
        "dt_proj.weight": own["step.weight"],
        "dt_proj.bias": own["step.bias"],
        "A_log": own["log_rates"].view(config.state_size, -1).T,
        "D": own["skip"],
        "out_proj.weight": own["output.weight"],
    }
    return functional_call(MambaMixer(config, 0), theirs, x, strict=True)


def gated_deltanet(own, x):
    config = transformers.Qwen3NextConfig(
        hidden_size=WIDTH,
        linear_num_key_heads=HEADS,
        linear_num_value_heads=HEADS,
        linear_key_head_dim=HEAD,
        linear_value_head_dim=HEAD,
    )
    gate, beta = own["gates.weight"].split(WIDTH)
    by_head = torch.cat([own["qkv.weight"], gate]).view(4, HEADS, HEAD, -1).transpose(0, 1)
    theirs = {
        "in_proj_qkvz.weight": by_head.flatten(0, 2),
        "in_proj_ba.weight": torch.stack([beta, own["forget.weight"]], 1).flatten(0, 1),
        "conv1d.weight": taps(own["convolution"]),
        "dt_bias": own["forget.bias"],
        "A_log": own["log_rates"],
        "norm.weight": own["norm"],
        "out_proj.weight": own["output.weight"],
    }
    return functional_call(qwen.Qwen3NextGatedDeltaNet(config, 0), theirs, x, strict=True)


def delta_product(steps, strongest):
    """Their delta rule, on a sequence in which each step is a token."""

    def mixer(own, x):
        rows, length, _ = x.shape
        mixed = (x @ own["qkv.weight"].T).mT
        mixed = conv1d(mixed, taps(own["convolution"]), padding=3, groups=mixed.shape[1])
        parts = silu(mixed[..., :length]).mT.unflatten(2, (-1, HEADS, HEAD))
        query, key, value = parts.split([1, steps, steps], 2)
        gate, beta = (x @ own["gates.weight"].T).split([WIDTH, steps * HEADS], 2)
        decay = torch.zeros(rows, length, steps, HEADS)
        if "log_rates" in own:
            step = softplus(x @ own["forget.weight"].T + own["forget.bias"])
            decay[:, :, 0] = -own["log_rates"].exp() * step
        read, _ = qwen.torch_chunk_gated_delta_rule(
            *(part.flatten(1, 2) for part in (query.expand_as(key), key, value, decay)),
            strongest * beta.reshape(rows, -1, HEADS).sigmoid(),
            use_qk_l2norm_in_kernel=True,
        )
        read = rms_norm(read[:, steps - 1 :: steps], [HEAD], own["norm"], 1e-6)
        return (read.flatten(2) * silu(gate)) @ own["output.weight"].T

    return mixer


def experts(own, x):
    config = transformers.MixtralConfig(
        hidden_size=WIDTH, intermediate_size=128, num_local_experts=4
    )
    stacked = {
        f"experts.{name}_proj": torch.stack([own[f"expert{at}.{name}.weight"] for at in range(4)])
        for name in ("gate_up", "down")
    }
    theirs = stacked | {"gate.weight": own["router.weight"]}
    routed = (x @ own["router.weight"].T).flatten(0, 1)
    # Theirs is 2 where two experts of each token are used alike, and ours is 1.
    balance = mixtral.load_balancing_loss_func((routed,), 4, 2) / 2
    return functional_call(mixtral.MixtralSparseMoeBlock(config), theirs, x, strict=True), balance


MIXERS = {
    "mamba": mamba,
    "deltanet": gated_deltanet,
    "product": delta_product(3, 2),
    "ungated": delta_product(2, 1),
    "experts": mamba,
}


def logits_and_balance(weights, mixer, tokens):
    def under(prefix):
        return {key.removeprefix(prefix): w for key, w in weights.items() if key.startswith(prefix)}

    def norm(x, name):
        return rms_norm(x, [WIDTH], weights[f"{name}.weight"], 1e-6)

    x, balance = weights["embedding"][tokens], torch.zeros(())
    for block in ("block0", "block1"):
        x = x + mixer(under(f"{block}.mixer."), norm(x, f"{block}.mixer_norm"))
        if own := under(f"{block}.feed_forward."):
            added, loss = experts(own, norm(x, f"{block}.feed_forward_norm"))
            x, balance = x + added, balance + loss
    return norm(x, "norm") @ weights["head"].T, balance


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    tomnn("run", manifest(folder, MANIFEST), "--out", folder / "out")
    return folder


@pytest.fixture(scope="module")
def data(folder):
    """By split, its tokens and targets."""
    words = ["<pad>", "<unk>", "123", "132", "213", "231", "312", "321"]

    def ids(split, length):
        rows = sample(folder / "tiny.toml", split)
        tokens = [words.index(row["context"].split()[-1]) for row in rows]
        targets = [words.index(row["answer"]) for row in rows]
        return torch.tensor([tokens, targets]).view(2, 3, length)

    return {"train": ids("train", 21), "test": ids("test_l70", 70)}


@pytest.mark.parametrize("variant", MIXERS)
def test_outputs_and_gradients_are_those_of_transformers(folder, data, variant):
    (run,) = (folder / "out/runs").glob(f"*{variant}*stage-2*")
    weights = {key: w.requires_grad_() for key, w in load_file(run / "model.safetensors").items()}

    logits, _ = logits_and_balance(weights, MIXERS[variant], data["test"][0])
    ours = torch.tensor([row["probabilities"] for row in predictions(run, "test_l70")])
    assert (ours.log() - logits.log_softmax(2).flatten(0, 1)[:, 2:]).abs().max() < 2e-4

    tokens, targets = data["train"]
    logits, balance = logits_and_balance(weights, MIXERS[variant], tokens)
    loss = cross_entropy(logits.flatten(0, 1), targets.flatten())
    (loss + 0.3 * balance).backward()
    (point,) = json_lines((run / "metrics.jsonl").read_text())
    assert point["loss"] == pytest.approx(loss.item(), rel=1e-5)
    assert point.get("model/extra_loss", 0) == pytest.approx(0.3 * balance.item(), rel=1e-5)
    assert point.get("model/expert_balance", 0) == pytest.approx(balance.item() / 2, rel=1e-5)
    state = load_file(checkpoints(run)[-1])
    for name, weight in weights.items():
        assert (state[f"first_moment.{name}"] - weight.grad).norm() < 2e-4 * weight.grad.norm(), (
            name
        )
