import os
import shutil
import signal
from pathlib import Path

import pytest
from harness import (
    BUILD,
    TINY,
    TOMNN,
    checkpoints,
    children_of,
    differing,
    manifest,
    sets,
    start,
    tomnn,
    wait_until,
    weight_gap,
)

MPIRUN = shutil.which("mpirun")
pytestmark = pytest.mark.skipif(
    not (MPIRUN and (BUILD / "lib/tomnn/libtomnn_mpi.so").exists()), reason="built without MPI"
)
LONG = TINY.replace("steps = 20", "steps = 300\ncheckpoint_every = 5\nlearning_rate = 1e-4")
RUN = "runs/seed-0"


def ranks(count):
    return {"program": [MPIRUN, "-n", str(count), TOMNN]}


def rank_processes(launcher):
    found = []
    for child in children_of(launcher):
        is_rank = Path(f"/proc/{child}/comm").read_text() == "tomnn\n"
        found += [child] if is_rank else rank_processes(child)
    return found


@pytest.mark.parametrize("loss", ["answer", "all"])
def test_two_ranks_match_one_process(tmp_path, loss):
    command = [
        "run",
        manifest(tmp_path),
        *sets(f"train.loss={loss}", "train.batch_size=19", "train.accumulation=2"),
    ]
    tomnn(*command, "--out", tmp_path / "one")
    printed = tomnn(*command, "--out", tmp_path / "two", **ranks(2))
    assert printed.stdout.count("\ntest_k1 ") == 1
    assert '"ranks": 2' in (tmp_path / "two" / RUN / "provenance.json").read_text()
    assert weight_gap(tmp_path / "one" / RUN, tmp_path / "two" / RUN) < 1e-4


def test_ranks_share_out_a_sweep(tmp_path):
    command = ["run", manifest(tmp_path), *sets("sweep=[{seed=[0,1,2]}]")]
    tomnn(*command, "--out", tmp_path / "one")
    said = tomnn(*command, "--out", tmp_path / "two", **ranks(2)).stderr
    assert "seed-1: finished (1 of 1)" in said
    assert differing(tmp_path / "one", tmp_path / "two") == []


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_losing_a_rank_ends_the_job_and_another_count_resumes(tmp_path, number):
    file = manifest(tmp_path, LONG)
    tomnn("run", file, "--out", tmp_path / "one")
    job = start("run", file, "--out", tmp_path / "two", **ranks(2))
    wait_until(lambda: checkpoints(tmp_path / "two" / RUN), job)
    os.kill(rank_processes(job.pid)[1], number)
    said = job.communicate(timeout=60)[1]
    assert job.returncode == 143 if number == signal.SIGTERM else job.returncode != 0, said
    assert "resuming" in tomnn("run", file, "--out", tmp_path / "two").stderr
    assert weight_gap(tmp_path / "one" / RUN, tmp_path / "two" / RUN) < 1e-4


def test_bad_input_is_reported_once(tmp_path):
    said = tomnn("run", manifest(tmp_path), *sets("model.widht=1"), code=2, **ranks(2)).stderr
    assert said.count("unknown key") == 1
