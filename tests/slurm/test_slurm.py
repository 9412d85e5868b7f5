"""tomnn on a real Slurm of two nodes, which ./dev slurm starts."""

import json
import os
import subprocess

from harness import (
    RECALL,
    ROOT,
    RUN,
    TINY,
    TOMNN,
    checkpoints,
    differing,
    manifest,
    refusal,
    results,
    sets,
    start,
    tomnn,
    wait_until,
    weight_gap,
)

CLUSTER = {name: os.environ[name] for name in ("PATH", "SLURM_CONF")}
LONG = TINY.replace("steps = 20", "steps = 5000\ncheckpoint_every = 200\nlearning_rate = 1e-4")


def slurm(*words, **options):
    return subprocess.run(words, check=True, capture_output=True, text=True, **options).stdout


def test_one_command_tunes_trains_and_gathers_a_sweep_whatever_its_files_are_called(tmp_path):
    here = tmp_path / "it's $(touch broken) `here`"
    text = RECALL + "[tune]\n'train.learning_rate' = [1e-3, 3e-3]\n[[sweep]]\nseed = [0, 1]\n"
    manifest(here, text + "[variants.narrow]\n[variants.wide]\nmodel.width = 32\n", "a;b.toml")
    words = ["a;b.toml", *sets("name='a \"b\" $HOME'")]
    tomnn("run", *words, "--out", "alone", cwd=here)
    done = tomnn("submit", *words, "--out", "array", cwd=here, env=CLUSTER)
    assert "Submitted 2 jobs" in done.stderr
    assert "narrow" in done.stdout
    assert len(list(here.glob("array/runs/*/results.json"))) == 4
    assert results(here / "array") == results(here / "alone")
    assert not list(tmp_path.glob("**/broken"))


def test_a_job_that_is_preempted_goes_on_from_its_checkpoint(tmp_path):
    file, out = manifest(tmp_path, LONG), tmp_path / "array"
    waiting = start("submit", file, "--out", out, env=CLUSTER)
    wait_until(lambda: checkpoints(out / RUN), waiting)
    slurm("sbatch", "--wait", "-p", "urgent", "-N2", "--wrap=true", "--output=/dev/null")
    assert not (out / RUN / "results.json").exists()
    again = tomnn("submit", file, "--out", out, "--no-wait", env=CLUSTER)
    assert "nothing more is submitted" in again.stderr
    tomnn("run", file, "--out", tmp_path / "alone")
    said = waiting.communicate(timeout=300)[1]
    assert waiting.returncode == 0, said
    log = (out / "slurm/part-0.log").read_text()
    assert "DUE TO PREEMPTION" in log
    assert "interrupted and saved" in log
    assert "resuming from step" in log
    assert differing(out / RUN, tmp_path / "alone" / RUN) == []


def test_a_job_near_its_time_limit_saves_and_queues_itself_again(tmp_path):
    file = manifest(tmp_path, LONG.replace("5000", "100000000"))
    out, log = tmp_path / "array", tmp_path / "array/slurm/part-0.log"
    waiting = start("submit", file, "--out", out, env=CLUSTER)
    wait_until(lambda: checkpoints(out / RUN), waiting)
    (job,) = slurm("squeue", "--noheader", "--format=%i").split()
    # With this limit, Slurm's warning of a minute comes at one of its next checks.
    slurm("sleep", "20")
    slurm("scontrol", "update", f"job={job}", "TimeLimit=2")
    wait_until(lambda: "resuming from step" in log.read_text(), waiting)
    slurm("scancel", job)
    said = waiting.communicate(timeout=60)[1]
    assert waiting.returncode == 1
    assert f"did not finish, the first of them with the log {log}" in said


def test_bad_input_is_not_queued_and_a_later_edit_is_not_run(tmp_path):
    command = ["submit", manifest(tmp_path), "--out", tmp_path / "out"]
    assert "model.heads" in refusal(*command, *sets("model.heads=3"), env=CLUSTER)
    assert not (tmp_path / "out").exists()
    assert "cannot start squeue" in tomnn(*command, code=1, env={"PATH": "/none"}).stderr
    assert "partition" in tomnn(*command, "--sbatch=-pnone", code=1, env=CLUSTER).stderr

    tomnn(*command, "--sbatch=--hold", "--no-wait", env=CLUSTER)
    manifest(tmp_path, TINY.replace("steps = 20", "steps = 21"))
    slurm("scontrol", "release", *slurm("squeue", "--noheader", "--format=%F").split())
    ended = tmp_path / "out/slurm/part-0.exit"
    while not ended.exists():
        assert slurm("squeue", "--noheader") or ended.exists()
    assert "has changed since it was submitted" in ended.with_suffix(".log").read_text()
    assert not list(tmp_path.glob("out/runs/*"))


def test_the_example_trains_one_model_on_two_nodes(tmp_path):
    file = manifest(tmp_path, name="paper/main.toml")  # in place of the paper's own
    script = (ROOT / "experiments/paper/slurm.sh").read_text()
    assert "#SBATCH --mem" in script
    script = script.replace("#SBATCH --gpus", "# --gpus")
    small = ["--ntasks-per-node=1", "--cpus-per-task=1", "--mem=0", "--wait", "/dev/stdin"]
    env = os.environ | {"PATH": f"{TOMNN.parent}:{CLUSTER['PATH']}"}
    slurm("sbatch", *small, *sets("train.device=cpu"), input=script, cwd=tmp_path, env=env)
    run = tmp_path / "results/paper-main" / RUN
    assert json.loads((run / "provenance.json").read_text())["ranks"] == 2
    tomnn("run", file, "--out", tmp_path / "alone")
    assert weight_gap(run, tmp_path / "alone" / RUN) < 1e-4
