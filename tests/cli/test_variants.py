"""A list for extends, and [variants.NAME]."""

import json
import random
import tomllib

import pytest
from harness import (
    TINY,
    compare,
    contents,
    manifest,
    plan,
    refusal,
    results,
    score_first_choice,
    sets,
    tomnn,
)

TWO = """
[variants.transformer]
[variants.hybrid]
"model.plugin" = "stack"
"model.mixers" = ["gru", "attention"]
train.learning_rate = 0.01
"""


def resolved(out):
    names = json.loads((out / "tomnn.json").read_text())["runs"]
    return {
        name: tomllib.loads((out / "runs" / name / "resolved.toml").read_text()) for name in names
    }


def steps(file, *more):
    return {run["name"]: run["steps"] for run in plan(file, *more)}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("variants")
    tomnn("run", manifest(folder, TINY + TWO + "[[sweep]]\nseed = [0, 1]"), "--out", folder / "out")
    return folder


def test_folders_and_tables_take_the_names_in_the_order_written(project):
    runs = resolved(project / "out")
    assert list(runs) == [
        f"{name}_seed-{seed}" for name in ("transformer", "hybrid") for seed in (0, 1)
    ]
    assert runs["hybrid_seed-1"]["model"]["mixers"] == ["gru", "attention"]
    assert runs["transformer_seed-0"]["train"]["learning_rate"] == 0.001
    assert {row["run"] for row in results(project / "out", variant="hybrid")} == {
        "hybrid_seed-0",
        "hybrid_seed-1",
    }
    assert "model.plugin" not in results(project / "out")[0]
    assert {(row["runs"].split()[0], row["seeds"]) for row in compare(project / "out")} == {
        ("transformer", "2"),
        ("hybrid", "2"),
    }
    assert len({row["runs"] for row in compare(project / "out", "--best=variant")}) == 1


def test_a_variant_trains_as_its_keys_would_and_so_does_its_resolved_manifest(project, tmp_path):
    own = project / "out/runs/hybrid_seed-0"
    keys = sets(
        "model.plugin=stack", 'model.mixers=["gru","attention"]', "train.learning_rate=0.01"
    )
    tomnn("run", manifest(tmp_path), *keys, "--out", tmp_path / "keys")
    tomnn("run", own / "resolved.toml", "--out", tmp_path / "again")
    for out in ("keys", "again"):
        weights = (tmp_path / out / "runs/seed-0/model.safetensors").read_bytes()
        assert weights == (own / "model.safetensors").read_bytes()


def test_a_folder_takes_a_new_variant_and_refuses_an_edited_one(tmp_path):
    command = ["run", manifest(tmp_path, TINY + TWO), "--out", tmp_path / "out"]
    tomnn(*command, *sets("variant=hybrid"))
    assert "Skipping 1 of 3" in tomnn(*command, *sets("variants.wide.model.width=32")).stderr
    before = contents(tmp_path / "out")
    said = refusal(*command, *sets("variants.hybrid.train.learning_rate=0.02"))
    assert "train.learning_rate (was 0.01, now 0.02)" in said
    assert contents(tmp_path / "out") == before
    (tmp_path / "out/tomnn.json").unlink()
    assert "Skipping 2 of 2" in tomnn(*command).stderr
    assert json.loads((tmp_path / "out/tomnn.json").read_text())["swept"] == ["variant"]


def test_evaluations_keep_the_names(project, tmp_path):
    tomnn("evaluate", project / "out", "--out", tmp_path, *sets("task.test_orders=[4]"))
    assert list(resolved(tmp_path)) == list(resolved(project / "out"))
    assert {row["runs"].split()[0] for row in compare(tmp_path)} == {"transformer", "hybrid"}


def test_an_outside_model_is_asked_once_for_each_different_task(tmp_path):
    score_first_choice(manifest(tmp_path, TINY + TWO), tmp_path / "same")
    assert list(resolved(tmp_path / "same")) == ["seed-0"]
    score_first_choice(
        tmp_path / "tiny.toml", tmp_path / "other", "variants.four.task.containers=4"
    )
    assert list(resolved(tmp_path / "other")) == ["transformer_seed-0", "four_seed-0"]


def test_a_variant_has_its_own_sweep_and_stages_and_later_layers_win(tmp_path):
    variants = """
[[sweep]]
"train.steps" = [3, 4]
[variants.swept]
[variants.fixed]
train.steps = 5
[variants.staged]
sweep = []
stages = [{train.steps = 6}, {}]
"""
    file = manifest(tmp_path, TINY + variants)
    assert list(steps(file).values()) == [3, 4, 5, 6, 20]
    assert steps(file, *sets("train.steps=7")) == dict.fromkeys(
        ["swept_seed-0", "fixed_seed-0", "staged_stage-1_seed-0", "staged_stage-2_seed-0"], 7
    )
    assert list(steps(file, *sets('variant=["staged", "fixed"]')).values()) == [6, 20, 5]
    assert list(steps(file, *sets("variants={}"))) == ["steps-3_seed-0", "steps-4_seed-0"]


def test_the_stages_of_a_file_go_over_its_variants(tmp_path):
    text = TINY + "[[stages]]\ntrain.steps = 2\n[[stages]]\n[variants.long]\ntrain.steps = 9"
    assert list(steps(manifest(tmp_path, text)).values()) == [2, 9]


def test_a_shared_option_is_for_the_variants_whose_plugin_has_it(tmp_path):
    file = manifest(tmp_path, TINY + TWO)
    assert (
        "model.loops is left out for llama"
        in tomnn("run", file, "--out", tmp_path / "out", *sets("model.loops=2")).stderr
    )
    assert "unknown key model.loops" in refusal(
        "plan", file, *sets("variants.transformer.model.loops=2")
    )


def test_a_name_stays_text(tmp_path):
    name = '=../<b>"1.5" é'
    tomnn("run", manifest(tmp_path, TINY + f"[variants.'{name}']"), "--out", tmp_path / "out")
    assert len(list((tmp_path / "out/runs").iterdir())) == 1
    assert results(tmp_path / "out")[0]["variant"] == "'" + name
    assert '<b>"1.5' not in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[[variants]]\nseed = 1", "tiny.toml:1: each variant is a named table"),
        ("[variants]\nseed = 1", "tiny.toml:2: each variant is a named table"),
        ('[variants.""]', "a variant needs a name"),
        ('[variants.a]\nname = "b"', "tiny.toml:2: a variant cannot set name"),
        ("[variants.a.variants.b]", "variants cannot stand here"),
        ("[variants.a]\nmodel.widht = 3", "tiny.toml:2: unknown key model.widht"),
        ('variant = "hybird"\n[variants.hybrid]', "no variant 'hybird'; did you mean 'hybrid'"),
        ('[variants.a]\n[[sweep]]\nvariant = ["a"]', "variant cannot be swept"),
        ("extends = [1]", "tiny.toml:1: extends is a list of whole numbers"),
        ('extends = ["gone.toml"]', "gone.toml, which is not a file"),
        ('extends = ["tiny.toml"]', "extends forms a cycle"),
    ],
)
def test_a_slip_is_refused_with_its_place(tmp_path, text, expected):
    assert expected in refusal("plan", manifest(tmp_path, text + "\n" + TINY))


def test_a_shared_base_does_not_undo_the_first_file_that_extends_it(tmp_path):
    manifest(tmp_path)
    manifest(tmp_path, 'extends = "../tiny.toml"\ntrain.steps = 3', "parts/short.toml")
    manifest(tmp_path, 'extends = "tiny.toml"\nseed = 4', "seeded.toml")
    both = manifest(tmp_path, 'extends = ["parts/short.toml", "seeded.toml"]', "both.toml")
    assert steps(both) == {"seed-4": 3}


@pytest.mark.parametrize("seed", range(4))
def test_a_list_of_bases_is_their_keys_with_later_ones_winning(tmp_path, seed):
    chance = random.Random(seed)
    expected = {"seed": 0, "train.steps": 20}
    manifest(tmp_path)
    for number in range(4):
        keys = {key: chance.randrange(1, 99) for key in expected if chance.random() < 0.5}
        manifest(
            tmp_path, "".join(f"{key} = {value}\n" for key, value in keys.items()), f"{number}.toml"
        )
        expected |= keys
    top = manifest(
        tmp_path, f"extends = {['tiny.toml'] + [f'{n}.toml' for n in range(4)]}", "top.toml"
    )
    assert steps(top) == {f"seed-{expected['seed']}": expected["train.steps"]}
