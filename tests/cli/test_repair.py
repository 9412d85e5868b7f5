"""A folder that is damaged, or whose scoring failed, is mended by the command that made it."""

import json
import shutil

import pytest
from harness import (
    BROKEN,
    RUN,
    TINY,
    compare,
    contents,
    differing,
    manifest,
    refusal,
    results,
    sets,
    tomnn,
)

EVALUATORS = 'evaluators = ["accuracy", {plugin = "probe", scenes = 16, save_states = true}]\n'
CHECKPOINT = f"{RUN}/checkpoint/step-0000000020.safetensors"
HARMS = {
    "deleted": lambda file: file.unlink(),
    "cut": lambda file: file.write_bytes(file.read_bytes()[: file.stat().st_size // 2]),
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    tomnn("run", manifest(folder, EVALUATORS + TINY), "--out", folder / "out")
    return folder / "out"


@pytest.fixture
def out(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "out")


def again(whole, out, *settings):
    return ["run", whole.parent / "tiny.toml", "--out", out, *sets(*settings)]


@pytest.mark.parametrize("harm", HARMS)
def test_any_one_file_is_rebuilt_to_the_byte_without_training(whole, tmp_path, harm):
    names = sorted(contents(whole).keys() - {CHECKPOINT, ".tomnn.lock"})
    assert {"tomnn.json", f"{RUN}/results.json", f"{RUN}/model.safetensors"} < set(names)
    for number, name in enumerate(names):
        out = shutil.copytree(whole, tmp_path / str(number))
        HARMS[harm](out / name)
        said = tomnn(*again(whole, out)).stderr
        assert differing(out, whole) == [], name
        assert "training again" not in said
        if name.startswith((RUN, "tomnn.json")):
            assert name.removeprefix(f"{RUN}/") in said


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize(
    ("name", "expected"),
    [(CHECKPOINT, "the final checkpoint"), (f"{RUN}/provenance.json", "provenance.json")],
)
def test_what_cannot_be_rebuilt_is_named_and_the_scores_stand(whole, out, harm, name, expected):
    HARMS[harm](out / name)
    assert f"cannot be rebuilt: {expected}" in tomnn(*again(whole, out)).stderr
    assert results(out) == results(whole)


@pytest.mark.parametrize("name", ["tomnn.json", f"{RUN}/run.json", f"{RUN}/results.json"])
def test_old_results_never_take_on_new_settings(whole, out, name):
    (out / name).unlink()
    before = contents(out)
    assert "train.steps (was 20, now 30)" in refusal(*again(whole, out, "train.steps=30"))
    assert contents(out) == before


def test_a_run_that_has_lost_every_record_of_its_settings_is_refused(whole, out):
    for name in ("run.json", "provenance.json", "resolved.toml"):
        (out / RUN / name).unlink()
    assert "nothing else there says which settings" in refusal(*again(whole, out, "train.steps=30"))


def test_other_evaluators_score_a_finished_run_again_and_leave_its_weights(whole, out):
    assert (
        "scored again" in tomnn(*again(whole, out, 'evaluators=["accuracy", "calibration"]')).stderr
    )
    assert {row["evaluator"] for row in results(out)} == {"accuracy", "calibration", "training"}
    assert not (out / RUN / "evaluators/probe/states.safetensors").exists()
    tomnn(*again(whole, out))
    assert differing(out, whole) == []


def test_after_a_failed_scoring_the_figures_of_the_training_are_kept(whole, tmp_path):
    out = tmp_path / "out"
    faulty = [f"plugin_path=['{BROKEN}']", 'evaluators=["accuracy", "faulty_evaluator"]']
    tomnn(*again(whole, out, *faulty, "evaluators.faulty_evaluator.fault=throws"), code=1)
    saved = (out / RUN / "model.safetensors").stat().st_mtime_ns

    def training(folder):
        return json.loads((folder / RUN / "results.json").read_text())["training"]

    mended = sets("evaluators.faulty_evaluator.fault=none")
    assert "20 steps" in tomnn("evaluate", out / RUN, "--out", tmp_path / "apart", *mended).stdout
    assert training(tmp_path / "apart") == training(whole)
    assert {row["mastered"] for row in compare(tmp_path / "apart")} == {"false"}
    tomnn(*again(whole, out, *faulty))
    assert training(out) == training(whole)
    assert (out / RUN / "model.safetensors").stat().st_mtime_ns == saved
