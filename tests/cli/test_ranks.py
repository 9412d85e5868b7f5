"""One command in several processes. tests/slurm has srun, and tests/wheel has torchrun."""

import json
import signal

import pytest
from harness import (
    RUN,
    TINY,
    TWO_RANKS,
    checkpoints,
    differing,
    manifest,
    refusal,
    sets,
    start,
    tomnn,
    wait_until,
    weight_gap,
)

LONG = TINY.replace("steps = 20", "steps = 300\ncheckpoint_every = 5\nlearning_rate = 1e-4")


def by_hand(*words):
    """Two ranks with no launcher, which would itself end the one that is left."""
    return [start(*words, env={"PMI_RANK": str(rank), "PMI_SIZE": "2"}) for rank in range(2)]


def test_two_ranks_match_one_process(tmp_path):
    uneven = sets("train.batch_size=19", "train.accumulation=2")
    command = ["run", manifest(tmp_path), *uneven, *sets("sweep=[{'train.loss'=['answer','all']}]")]
    alone = tomnn(*command, "--out", tmp_path / "one")
    together = tomnn(*command, "--out", tmp_path / "two", "--mpi=data", program=TWO_RANKS)
    assert together.stdout.count("test_k1") == alone.stdout.count("test_k1")
    runs = list((tmp_path / "two/runs").iterdir())
    assert len(runs) == 2
    for run in runs:
        assert json.loads((run / "provenance.json").read_text())["ranks"] == 2
        assert weight_gap(tmp_path / "one/runs" / run.name, run) < 1e-4
    assert not list(tmp_path.glob("**/.tomnn-ranks-*"))


def test_ranks_share_out_a_sweep_and_are_not_misled_by_an_earlier_jobs_address(tmp_path):
    command = ["run", manifest(tmp_path), *sets("sweep=[{seed=[0,1,2]}]")]
    tomnn(*command, "--out", tmp_path / "one")
    command += ["--out", tmp_path / "two"]
    lonely = start(*command, env={"PMI_RANK": "0", "PMI_SIZE": "2"})
    wait_until(lambda: any(file.stat().st_size for file in tmp_path.glob(".tomnn-ranks-*")), lonely)
    lonely.kill()
    lonely.communicate()
    assert "seed-1: finished (1 of 1)" in tomnn(*command, program=TWO_RANKS).stderr
    assert differing(tmp_path / "one", tmp_path / "two") == []


@pytest.mark.parametrize(
    ("lost", "number"), [(0, signal.SIGKILL), (1, signal.SIGKILL), (1, signal.SIGTERM)]
)
def test_losing_a_rank_ends_the_job_and_another_count_resumes(tmp_path, lost, number):
    file = manifest(tmp_path, LONG)
    tomnn("run", file, "--out", tmp_path / "one")
    ranks = by_hand("run", file, "--out", tmp_path / "two")
    wait_until(lambda: checkpoints(tmp_path / "two" / RUN), ranks[0])
    ranks[lost].send_signal(number)
    said = [rank.communicate(timeout=60)[1] for rank in ranks]
    if number == signal.SIGTERM:
        assert ranks[0].returncode == 143, said
    else:
        assert ranks[1 - lost].returncode == 1, said
        assert "another rank has ended" in said[1 - lost]
    assert "resuming" in tomnn("run", file, "--out", tmp_path / "two").stderr
    assert weight_gap(tmp_path / "one" / RUN, tmp_path / "two" / RUN) < 1e-4


def test_a_rank_that_is_busy_with_its_own_run_notices_a_loss_and_saves(tmp_path):
    endless = sets("sweep=[{seed=[0,1]}]", "train.steps=100000000", "train.checkpoint_every=0")
    ranks = by_hand("run", manifest(tmp_path), "--out", tmp_path / "out", *endless)
    while "seed-0: step" not in ranks[0].stderr.readline():
        assert ranks[0].poll() is None
    ranks[1].kill()
    said = [rank.communicate(timeout=60)[1] for rank in ranks]
    assert "seed-0: interrupted and saved" in said[0]
    assert ranks[0].returncode == 1
    assert checkpoints(tmp_path / "out" / RUN)


def test_bad_input_is_reported_once(tmp_path):
    command = ["run", manifest(tmp_path), *sets("model.widht=1")]
    assert tomnn(*command, code=2, program=TWO_RANKS, cwd=tmp_path).stderr.count("unknown key") == 1


@pytest.mark.parametrize("flag", ["--part=0/2", "--mpi=none"])
def test_a_part_works_alone_under_a_launcher(tmp_path, flag):
    env = {"PMI_RANK": "1", "PMI_SIZE": "2", "SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2"}
    tomnn("run", manifest(tmp_path), "--out", tmp_path / "out", flag, env=env)
    assert (tmp_path / "out" / RUN / "results.json").exists()


def test_a_rank_needs_a_place_among_the_others_and_a_python(tmp_path):
    command = ["run", manifest(tmp_path), "--out", tmp_path / "out"]
    assert "PMI_RANK=2 and PMI_SIZE=2" in refusal(*command, env={"PMI_RANK": "2", "PMI_SIZE": "2"})
    said = refusal(*command, env={"PMI_RANK": "0", "PMI_SIZE": "2", "TOMNN_PYTHON": "/no/python"})
    assert "a command of 2 ranks: it needs Python" in said
