"""How a sweep starts: what is shared, what runs in which process, and on how many threads."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import (
    BROKEN,
    RUN,
    SMALL_PAGES,
    TINY,
    checkpoints,
    children_of,
    manifest,
    plan,
    refusal,
    results,
    sets,
    start,
    tomnn,
    wait_until,
    weights,
    worker_of,
)

FAULTY = f"""
plugin_path = ["{BROKEN}"]
task.plugin = "faulty_task"
model.plugin = "faulty_model"
train.steps = 5
"""


def test_a_run_has_a_program_of_its_own_and_not_a_copy_of_its_parent(tmp_path):
    command = ["run", manifest(tmp_path), "--out", tmp_path, *sets("train.steps=1000000")]
    process = start(*command)
    wait_until(lambda: checkpoints(tmp_path / RUN), process)
    words = Path(f"/proc/{worker_of(process)}/cmdline").read_text().split("\0")
    process.kill()
    process.communicate(timeout=60)  # ends once the worker has gone too
    assert words[1] == "worker"
    assert "own use" in refusal("worker")


def test_a_worker_that_goes_on_gives_the_bytes_and_the_peak_of_a_fresh_one(tmp_path):
    file = manifest(tmp_path, TINY.replace("steps = 20", "steps = 3"))
    widths = sets("sweep=[{'model.width'=[1024,16]}]")
    process = start("run", file, "--out", tmp_path / "both", *widths, env=SMALL_PAGES)
    workers = {worker_of(process)}
    while process.poll() is None:
        with contextlib.suppress(OSError):
            workers.update(children_of(process.pid))
        time.sleep(0.001)
    process.communicate()
    assert (process.returncode, len(workers)) == (0, 1)

    tomnn("run", file, "--out", tmp_path / "alone", env=SMALL_PAGES)
    runs = [tmp_path / f"both/runs/width-{width}_seed-0" for width in (1024, 16)]
    wide, narrow, alone = (
        json.loads((run / "provenance.json").read_text())["training_peak_bytes"]
        for run in (*runs, tmp_path / "alone" / RUN)
    )
    assert narrow - alone < (wide - alone) / 4
    assert weights(runs[1]) == weights(tmp_path / "alone" / RUN)


def test_a_signal_to_a_worker_that_is_still_loading_is_an_interruption(tmp_path):
    process = start("run", manifest(tmp_path), "--out", tmp_path, *sets("train.steps=1000000"))
    os.kill(worker_of(process), signal.SIGTERM)
    assert process.communicate(timeout=60)[1].splitlines()[-1] in (
        "Interrupted.",  # during the check before the sweep
        "Interrupted, with 1 of 1 runs to go. The same command resumes.",
    )
    assert process.returncode == 128 + signal.SIGTERM


@pytest.mark.parametrize(
    ("kind", "causes"),
    [
        (
            "task",
            {
                "crashes_in_set_up": "crashed (abort) while setting up",
                "exits_in_set_up": "crashed (it called exit) while setting up",
                "throws_in_set_up": "failed while setting up: out of cheese",
            },
        ),
        (
            "model",
            {
                "crashes_in_cost": "crashed (segmentation fault) while counting its parameters",
                "exits_in_cost": "crashed (it called exit) while counting its parameters",
            },
        ),
    ],
)
def test_a_crash_in_the_start_up_check_fails_only_its_own_runs(tmp_path, kind, causes):
    file = manifest(tmp_path, FAULTY)
    sweep = sets(f"sweep=[{{'{kind}.fault'={[*causes, 'none']}}}]")
    ran = tomnn("run", file, "--out", tmp_path / "out", *sweep, code=1)
    planned = tomnn("plan", file, *sweep, code=1)
    label = f"plugin 'faulty_{kind}' ({BROKEN}/faulty_{kind}.so)"
    for fault, cause in causes.items():
        for said in (ran.stderr, planned.stderr):
            assert f"error: fault-{fault}_seed-0: {label} {cause}\n" in said
        assert cause in (tmp_path / f"out/runs/fault-{fault}_seed-0/error.txt").read_text()
    assert {row[f"{kind}.fault"] for row in results(tmp_path / "out")} == {"none"}
    assert "fault-none_seed-0" in planned.stdout


def test_a_single_run_names_a_plugin_that_exits_and_outlives_one_that_crashes_last(tmp_path):
    command = ["run", manifest(tmp_path, FAULTY), "--out", tmp_path / "out"]
    said = tomnn(*command, *sets("task.fault=exits_in_set_up"), code=1).stderr
    assert f"plugin 'faulty_task' ({BROKEN}/faulty_task.so) crashed (it called exit)" in said
    tomnn(*command, *sets("task.fault=crashes_at_exit"))


def test_bad_input_in_one_setting_still_starts_nothing(tmp_path):
    sweep = "sweep=[{'model.heads'=[2,5]}]"
    said = refusal("run", manifest(tmp_path), "--out", tmp_path / "out", *sets(sweep))
    assert f"--set {sweep}: model.heads = 5" in said
    assert not (tmp_path / "out").exists()


def test_ten_thousand_runs_start_after_one_set_up(tmp_path):
    rates = [rate / 1000 for rate in range(1, 11)]
    sweep = f"sweep = [{{'train.learning_rate' = {rates}}}, {{seed = {list(range(1000))}}}]"
    log = tmp_path / "log"
    file = manifest(tmp_path, FAULTY.replace("= 5", "= 100000000") + sweep)
    process = start("run", file, "--out", tmp_path / "out", env={"SET_UP_LOG": str(log)})
    wait_until(lambda: log.exists() and len(log.read_text()) > 1, process)
    process.terminate()
    assert "10000 of 10000 runs to go" in process.communicate(timeout=60)[1]
    assert log.read_text() == ".."  # the start-up check, and the first run
    shutil.rmtree(tmp_path / "out")


def test_a_seed_whose_data_differs_gets_its_own_plan(tmp_path):
    file = manifest(tmp_path, FAULTY)
    together = plan(file, *sets("task.fault=sized_by_seed", "sweep=[{seed=[0,1,2]}]"))
    assert len({run["splits"]["test"] for run in together}) == 3
    assert together[2:] == plan(file, *sets("task.fault=sized_by_seed", "seed=2"))


def test_a_plugin_that_is_rebuilt_during_a_sweep_fails_the_runs_that_are_left(tmp_path):
    plugin = Path(shutil.copy(BROKEN / "faulty_task.so", tmp_path))
    options = sets(f"task.plugin={plugin}", "train.steps=100000000", "sweep=[{seed=[0,1]}]")
    process = start("run", manifest(tmp_path, FAULTY), "--out", tmp_path / "out", *options)
    wait_until(lambda: checkpoints(tmp_path / "out" / RUN), process)
    (tmp_path / "new").write_bytes(plugin.read_bytes() + b"\0")
    (tmp_path / "new").replace(plugin)
    os.kill(worker_of(process), signal.SIGTERM)
    said = process.communicate(timeout=60)[1]
    assert f"seed-1: the plugin {plugin} has changed since this command started" in said


def test_a_folder_whose_name_is_not_utf_8_reaches_the_worker(tmp_path):
    out = tmp_path / os.fsdecode(b"caf\xe9")
    tomnn("run", manifest(tmp_path), "--out", out, errors="replace")
    assert results(out)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
@pytest.mark.parametrize(
    ("asked", "flags", "threads"), [("1", [], 1), ("2,1", [], 2), ("1", ["--threads=2"], 2)]
)
def test_omp_num_threads_is_obeyed_unless_a_flag_says_otherwise(tmp_path, asked, flags, threads):
    command = ["run", manifest(tmp_path), "--out", tmp_path, *flags]
    tomnn(*command, env={"OMP_NUM_THREADS": asked}, one_thread=False)
    assert json.loads((tmp_path / RUN / "provenance.json").read_text())["threads"] == threads


@pytest.fixture
def busy_cores():
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(os.cpu_count())]
    yield
    for loop in loops:
        loop.kill()
        loop.wait()


@pytest.mark.usefixtures("busy_cores")
@pytest.mark.parametrize("chosen", [{}, {"OMP_WAIT_POLICY": "active"}])
def test_threads_on_busy_cores_spin_briefly_unless_the_user_has_chosen(tmp_path, chosen):
    endless = sets("train.steps=1000000")
    process = start("run", manifest(tmp_path), "--out", tmp_path / "out", *endless, env=chosen)
    wait_until((tmp_path / "out" / RUN / "vocabulary.json").exists, process)
    variables = Path(f"/proc/{worker_of(process)}/environ").read_text().split("\0")
    process.kill()
    process.communicate()
    brief = {"KMP_BLOCKTIME=50us", "GOMP_SPINCOUNT=1000"}
    assert brief & set(variables) == (set() if chosen else brief)
    assert "OMP_NUM_THREADS=1" in variables


@pytest.mark.parametrize(
    "env",
    [
        {},
        {"SLURM_PROCID": "0", "SLURM_NTASKS": "4", "SLURM_STEP_NUM_TASKS": "1"},
        {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "4", "SLURM_PTY_PORT": "1"},
    ],
)
def test_a_single_task_of_slurm_works_alone(tmp_path, env):
    tomnn("run", manifest(tmp_path), "--out", tmp_path, env=env | {"PMIX_RANK": "0"})
    assert results(tmp_path)
