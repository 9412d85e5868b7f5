"""Results belong to the code that made them."""

import json
import shutil

import pytest
from harness import BUILD, RUN, TINY, compare, contents, manifest, refusal, sets, tomnn

OWN = """
plugin_path = ["plugins"]
evaluators = ["accuracy", "my_evaluator"]
task.plugin = "my_task"
model = {plugin = "my_model", width = 16, heads = 2, feed_forward = 16}
train = {steps = 2, validation_questions = 8}
evaluation.questions = 16
"""


def rebuild(project, kind):
    """Other bytes, as after an edit."""
    with (project / f"plugins/my_{kind}.so").open("ab") as file:
        file.write(b"edited")


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    shutil.copytree(
        BUILD / "plugins",
        folder / "plugins",
        ignore=lambda _, names: [
            name for name in names if not (name.startswith("my_") and name.endswith(".so"))
        ],
    )
    tomnn("run", manifest(folder, OWN), "--out", folder / "out")
    return folder


@pytest.fixture
def project(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "project")


def command(project, out="out"):
    return ["run", project / "tiny.toml", "--out", project / out]


@pytest.mark.parametrize("kind", ["task", "model"])
def test_a_rebuilt_plugin_neither_shows_old_results_nor_joins_them_as_a_seed(project, kind):
    assert "Skipping 1 of 1" in tomnn(*command(project)).stderr
    before = contents(project / "out")
    rebuild(project, kind)
    for more in ([], sets("seed=1")):
        assert f"my_{kind}.so) has changed since it made" in refusal(*command(project), *more)
    assert contents(project / "out") == before
    tomnn(*command(project, "new"), *sets("seed=1"))
    old, new = compare(project / "out", project / "new")
    assert old["seeds"] == new["seeds"] == "1"
    assert old["runs"] != new["runs"]


def test_a_rebuilt_evaluator_scores_the_weights_again(project):
    rebuild(project, "evaluator")
    said = tomnn(*command(project)).stderr
    assert "the evaluators have changed, so it is scored again" in said
    assert "training on" not in said
    assert "Skipping 1 of 1" in tomnn(*command(project)).stderr


def test_old_weights_go_to_new_code_only_as_a_run_of_its_own(project):
    rebuild(project, "model")
    run = project / "out" / RUN
    moved = sets(f"plugin_path=['{project}/plugins']")
    assert "has changed since it trained" in refusal("evaluate", run, *moved)
    tomnn(*command(project, "new"), *sets(f"train.start_from={run}", "train.steps=0"))


def test_two_plugins_of_one_name_can_be_swept_and_resumed(project):
    shutil.copytree(project / "plugins", project / "other/plugins")
    rebuild(project / "other", "model")
    paths = [f"{folder}/plugins/my_model.so" for folder in (project, project / "other")]
    swept = [*command(project, "both"), *sets(f"sweep=[{{'model.plugin'={paths}}}]")]
    tomnn(*swept)
    assert "Skipping 2 of 2" in tomnn(*swept).stderr
    assert len({row["runs"] for row in compare(project / "both")}) == 2


def test_a_plugin_that_an_upgrade_had_rebuilt_goes_on_and_its_next_edit_is_noticed(project):
    identity = project / "out" / RUN / "run.json"
    stored = json.loads(identity.read_text())
    for table in ("task", "model", "evaluators.my_evaluator"):
        stored["fingerprint"][f"{table}.plugin_build"] = '"0123456789abcdef for tomnn 1.6.9"'
    identity.write_text(json.dumps(stored))
    said = tomnn(*command(project), *sets("sweep=[{seed=[0,1]}]")).stderr
    assert "Skipping 1 of 2" in said
    assert [row["seeds"] for row in compare(project / "out")] == ["2"]
    rebuild(project, "task")
    assert "has changed since it made" in refusal(*command(project))


def test_a_stage_does_not_keep_the_weights_of_an_edited_stage_before_it(tmp_path):
    text = TINY + "[[stages]]\ntrain.steps = 1\n[[stages]]\n[[sweep]]\ntrain.steps = [0, 2]"
    tomnn("run", manifest(tmp_path, text), "--out", tmp_path / "out")
    before = contents(tmp_path / "out")
    edited = manifest(tmp_path, text.replace("steps = 1", "steps = 5"))
    assert "a stage before steps-0_stage-2_seed-0 has changed" in refusal(
        "run", edited, "--out", tmp_path / "out"
    )
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize(
    ("table", "name", "expected"), [("model", "mymodel", "llama"), ("task", "prob", "recall")]
)
def test_an_unknown_plugin_is_answered_with_those_of_its_kind(tmp_path, table, name, expected):
    said = refusal("plan", manifest(tmp_path), *sets(f"{table}.plugin={name}"))
    assert expected in said
    assert "probe" not in said
