"""Python models in a comparison: their size, their optimiser and their archive."""

import shutil

import pytest
import torch
from harness import checkpoints, compare, tensors
from plugins.pulled import Pulled
from python_harness import project, tomnn, variants
from safetensors.torch import load_file

SWEEP = 'task.plugin = "mine.py:Last"\n' + variants(
    sized="model = { plugin = 'mine.py:Noisy', parameters = 20000 }",
    mixer="model = { plugin = 'stack', mixers = ['mine.py:Averages'], parameters = 20000 }",
    muon="model.plugin = 'pulled.py:Pulled'\ntrain = { optimizer = 'muon', warmup_steps = 0, "
    "decay_to = 1, clip_norm = 0, weight_decay = 0.3, momentum = 0.9, learning_rate = 0.03 }",
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison")
    tomnn("run", project(folder / "work", SWEEP), "--out", folder / "out")
    shutil.rmtree(folder / "work")
    return folder


def test_a_module_and_a_mixer_are_sized(folder):
    sizes = [float(row["parameters"]) for row in compare(folder / "out", "--table=budgets")]
    assert sizes[:2] == pytest.approx([20000, 20000], rel=0.03)


def test_muon_follows_pytorchs_and_leaves_embedding_and_head_to_adamw(folder):
    run = folder / "out/runs/muon_seed-0"
    start, model = Pulled(2), Pulled(2)
    options = {"lr": 0.03, "weight_decay": 0.3, "momentum": 0.9, "adjust_lr_fn": "match_rms_adamw"}
    optimizer = torch.optim.Muon([model.wide, model.tall], **options)
    for _ in range(30):
        optimizer.zero_grad()
        model.extra_loss().backward()
        optimizer.step()
    for name in ("wide", "tall"):
        ours, theirs = load_file(run / "model.safetensors")[name], getattr(model, name)
        moved = theirs - getattr(start, name) * (1 - 0.03 * 0.3) ** 30
        assert (ours - theirs).norm() < 0.01 * moved.norm()  # PyTorch rounds to bf16
    state = tensors(checkpoints(run)[-1])
    assert {name.rpartition(".")[2] for name in state if "momentum." in name} == {"wide", "tall"}


def test_the_archive_has_the_code(folder):
    tomnn("pack", "out", cwd=folder)
    printed = " ".join(tomnn("reproduce", "out.tar.gz", cwd=folder).stdout.split())
    assert "Of 3 accuracies over seeds, 3 are the same to the last digit" in printed
