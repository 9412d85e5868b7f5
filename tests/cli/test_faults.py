import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import (
    BROKEN,
    BUILD,
    RUN,
    TINY,
    checkpoints,
    contents,
    differing,
    kill_and_wait_for_its_workers,
    manifest,
    refusal,
    results,
    sets,
    start,
    tomnn,
    wait_until,
    worker_of,
)

LONG = TINY.replace("steps = 20", "steps = 600\ncheckpoint_every = 7\nvalidate_every = 45")
FAULTY = (
    f'plugin_path = ["{BROKEN}"]\n[task]\nplugin = "recall"\n[model]\nplugin = '
    '"faulty_model"\n[train]\nsteps = 30\n[evaluation]\nquestions = 8\n'
)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    tomnn("run", manifest(folder, LONG), "--out", folder / "out")
    return folder / "tiny.toml", folder / "out"


def interrupt(file, out, number=signal.SIGTERM):
    process = start("run", file, "--out", out)
    wait_until(lambda: len(checkpoints(out / "runs/seed-0")) == 2, process)
    process.send_signal(number)
    assert "interrupted and saved" in process.communicate()[1]
    assert process.returncode == 128 + number
    return checkpoints(out / "runs/seed-0")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_first_and_the_resume_is_exact(undisturbed, tmp_path, number):
    file, expected = undisturbed
    saved = interrupt(file, tmp_path, number)
    assert (
        f"resuming from step {int(saved[-1].stem[5:])}"
        in tomnn("run", file, "--out", tmp_path).stderr
    )
    assert differing(tmp_path, expected) == []


@pytest.mark.parametrize("write", [1, 30, 200])  # in the first checkpoint, and in a later one
def test_a_kill_inside_a_checkpoint_write_changes_no_byte(undisturbed, tmp_path, write):
    file, expected = undisturbed
    env = {"LD_PRELOAD": str(BUILD / "tests/libtorn_write.so"), "TORN_WRITE": str(write)}
    tomnn("run", file, "--out", tmp_path, env=env, process_group=0, code=-signal.SIGKILL)
    assert any(tmp_path.glob("runs/*/checkpoint/.*partial"))
    assert bool(checkpoints(tmp_path / RUN)) == (write == 200)
    said = tomnn("run", file, "--out", tmp_path).stderr
    assert ("resuming from step" in said) == (write == 200)
    assert "warning" not in said
    assert differing(tmp_path, expected) == []


def wait_for_a_worker(process, out):
    """Workers start well after the folder is locked, and a kill before then hits no training."""

    def written():
        return {file: file.stat().st_mtime_ns for file in out.glob("runs/*/metrics.jsonl")}

    before = written()
    while process.poll() is None and written() == before:
        time.sleep(0.001)


def test_fifty_kills_change_no_byte(tmp_path):
    text = TINY.replace("steps = 20", "steps = 60\ncheckpoint_every = 3\nvalidate_every = 25")
    file = manifest(tmp_path, text + '[[sweep]]\n"model.plugin" = ["llama", "lstm"]\n')
    tomnn("run", file, "--out", tmp_path / "expected")
    chance = random.Random(0)
    kills = rounds = 0
    while kills < 50:
        out = tmp_path / f"out{(rounds := rounds + 1)}"
        while True:
            (out / ".tomnn.lock").unlink(missing_ok=True)  # so that it shows when set-up begins
            process = start("run", file, "--out", out, "--jobs=2", process_group=0)
            wait_until((out / ".tomnn.lock").exists, process)
            if kills % 5:  # the others hit the set-up of the folder, or the report
                wait_for_a_worker(process, out)
            time.sleep(chance.uniform(0, 0.03 * 1.3 ** (kills % 10)))
            kill_and_wait_for_its_workers(process)
            if process.returncode == 0:
                break
            assert process.returncode == -signal.SIGKILL
            kills += 1
            if kills % 10 == 0:
                tomnn("run", file, "--out", out)
                break
        assert differing(out, tmp_path / "expected") == []


def test_a_worker_whose_parent_dies_while_it_loads_does_no_work(tmp_path):
    process = start("run", manifest(tmp_path, LONG), "--out", tmp_path / "out", process_group=0)
    wait_until((tmp_path / "out" / RUN / "run.json").exists, process)
    worker_of(process)
    kill_and_wait_for_its_workers(process)
    assert not (tmp_path / "out" / RUN / "results.json").exists()


def test_a_plugins_dropout_and_buffers_resume_exactly(tmp_path):
    file = manifest(tmp_path, FAULTY.replace("steps = 30", "steps = 1500\ncheckpoint_every = 20"))
    tomnn("run", file, "--out", tmp_path / "a")
    interrupt(file, tmp_path / "b")
    tomnn("run", file, "--out", tmp_path / "b")
    assert differing(tmp_path / "a", tmp_path / "b") == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
    ],
    ids=["cut", "altered"],
)
def test_a_damaged_checkpoint_gives_way_to_the_one_before(undisturbed, tmp_path, damage):
    file, expected = undisturbed
    before, newest = interrupt(file, tmp_path)
    newest.write_bytes(damage(newest.read_bytes()))
    said = tomnn("run", file, "--out", tmp_path).stderr
    assert f"{newest.name} is damaged" in said
    assert f"resuming from step {int(before.stem[5:])}" in said
    assert differing(tmp_path, expected) == []


def test_a_full_disk_is_an_error_that_keeps_the_checkpoints(undisturbed, tmp_path):
    def fill():  # writes past this size fail as they would on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    file, expected = undisturbed
    interrupt(file, tmp_path)
    before = contents(tmp_path / "runs/seed-0/checkpoint")
    said = tomnn("run", file, "--out", tmp_path, code=1, preexec_fn=fill).stderr
    assert "cannot write" in said
    assert "checkpoint/step-" in said
    assert contents(tmp_path / "runs/seed-0/checkpoint") == before
    tomnn("run", file, "--out", tmp_path)
    assert differing(tmp_path, expected) == []


def test_an_unwritable_folder_and_a_full_stdout_are_errors(tmp_path):
    file = manifest(tmp_path)
    assert "cannot write to" in refusal("run", file, "--out", file / "under a file")
    with open("/dev/full", "w") as full:
        assert "No space left" in tomnn("plan", file, code=1, stdout=full).stderr


def test_a_second_process_is_refused_and_a_dead_one_blocks_nothing(tmp_path):
    file = manifest(tmp_path, LONG)
    first = start("run", file, "--out", tmp_path / "out")
    wait_until((tmp_path / "out/tomnn.json").exists, first)
    os.kill(first.pid, signal.SIGSTOP)
    assert "another tomnn is using it" in refusal("run", file, "--out", tmp_path / "out")
    first.kill()
    first.communicate()
    tomnn("run", file, "--out", tmp_path / "out")


def test_somebody_elses_files_are_never_touched(tmp_path):
    file = manifest(tmp_path)
    (tmp_path / "results.csv").write_text("mine")
    assert "which tomnn did not write" in refusal("run", file, "--out", tmp_path)
    (tmp_path / "results.csv").rename(tmp_path / "thesis.csv")
    tomnn("run", file, "--out", tmp_path)
    assert (tmp_path / "thesis.csv").read_text() == "mine"


def test_a_nan_names_its_step_and_keeps_the_state_before_it(tmp_path):
    said = tomnn(
        "run",
        manifest(tmp_path, FAULTY),
        "--out",
        tmp_path / "out",
        *sets("model.fault=nan", "model.at_step=13"),
        code=1,
    ).stderr
    assert "the loss became NaN or infinite at step 13" in said
    assert [file.name for file in checkpoints(tmp_path / "out/runs/seed-0")] == [
        "step-0000000012.safetensors"
    ]


def test_broken_runs_are_named_and_the_rest_of_the_sweep_finishes(tmp_path):
    causes = {
        "throws": "failed while running forward: out of cheese",
        "libtorch_error": "is invalid for input",
        "wrong_shape": "wrong shape",
        "crashes": "crashed (segmentation fault) while running forward",
        "exits": "crashed (it called exit) while running forward",
    }
    sweep = f"sweep=[{{'model.fault'={json.dumps([*causes, 'none'])}}}]"
    said = tomnn(
        "run", manifest(tmp_path, FAULTY), "--out", tmp_path / "out", *sets(sweep), code=1
    ).stderr
    for fault, cause in causes.items():
        (line,) = (line for line in said.splitlines() if line.startswith(f"error: fault-{fault}_"))
        assert cause in line
        assert "faulty_model.so" in line
    assert "5 of 6 runs failed" in said
    assert "frame #" not in said
    assert {row["model.fault"] for row in results(tmp_path / "out")} == {"none"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("no_entry_point", "no entry point"),
        ("other_api", "plugin ABI 99"),
        ("older_api", "plugin ABI 6, and this host has 7; rebuild it"),
        ("other_abi", "another C++ ABI"),
        ("other_libtorch", "LibTorch 1.13"),
        ("throws_on_load", "no options today"),
        ("crashes_on_load", "crashed (segmentation fault) while being loaded"),
    ],
)
def test_a_library_that_fails_the_handshake_is_named_with_the_cause(tmp_path, name, cause):
    message = refusal("run", manifest(tmp_path, FAULTY), *sets(f"task.plugin={name}"), cwd=tmp_path)
    assert f"{name}.so" in message
    assert cause in message


def test_files_that_are_no_plugin_stop_only_those_who_use_them(tmp_path):
    recall = BUILD / "lib/tomnn/plugins/recall.so"
    (tmp_path / "text.so").write_text("not a library\n" * 20)
    (tmp_path / "cut.so").write_bytes(recall.read_bytes()[:5000])
    shutil.copy(recall, tmp_path / "recall.so")
    shutil.copy(recall, tmp_path / "copy.so")
    file = manifest(tmp_path)
    env = {"TOMNN_PLUGIN_PATH": f"{tmp_path}:{BROKEN}"}
    listed = tomnn("plugins", env=env)
    assert "llama" in listed.stdout
    for name, cause in (
        ("text", "not a shared library"),
        ("cut", "cut short"),
        ("recall", "duplicate"),
        ("copy", "duplicate"),
    ):
        message = refusal("plan", file, *sets(f"task.plugin={name}"), env=env)
        assert f"{tmp_path}/{name}.so" in message
        assert cause in message
        assert f"{name}.so" in listed.stderr
    tomnn("run", file, env=env, cwd=tmp_path)


def test_a_users_own_plugin_takes_the_place_of_a_built_in_one_of_its_name(tmp_path):
    built_in = (BUILD / "lib/tomnn/plugins/copy.so").read_bytes()
    (tmp_path / "copy.so").write_bytes(built_in.replace(b"Repeat a string", b"Mirror a string"))
    shown = tomnn("plugins", "copy", env={"TOMNN_PLUGIN_PATH": str(tmp_path)}).stdout
    assert "Mirror a string" in shown


def test_a_plugin_that_several_ways_lead_to_is_no_duplicate(tmp_path):
    built_in = BUILD / "lib/tomnn/plugins"
    (tmp_path / "folder").symlink_to(built_in)
    (tmp_path / "llama.so").symlink_to(built_in / "llama.so")
    env = {"TOMNN_PLUGIN_PATH": f"{tmp_path}:{tmp_path}/folder:{built_in}:{tmp_path}/absent"}
    assert "llama" in tomnn("plugins", "llama", env=env).stdout


def test_a_reader_that_goes_away_stops_nothing(tmp_path):
    out = tmp_path / "out"
    process = start(
        "run",
        manifest(tmp_path),
        "--out",
        out,
        *sets("sweep=[{seed=[0,1,2]}]"),
        stderr=subprocess.STDOUT,
    )
    process.stdout.readline()
    process.stdout.close()
    assert process.wait() == 0
    assert {row["seed"] for row in results(out)} == {"0", "1", "2"}


def test_a_signal_stops_an_evaluator_that_would_never_end(tmp_path):
    evaluators = "evaluators=[{plugin='faulty_evaluator', fault='stalls'}]"
    command = ["run", manifest(tmp_path, FAULTY), "--out", tmp_path / "out"]
    process = start(*command, *sets(evaluators))
    wait_until((tmp_path / "out" / RUN / "evaluators/faulty_evaluator/stalled").exists, process)
    process.send_signal(signal.SIGTERM)
    assert "interrupted and saved" in process.communicate(timeout=120)[1]
    assert process.returncode == 128 + signal.SIGTERM
    tomnn(*command)


def test_a_signal_to_one_worker_gets_one_true_message(undisturbed, tmp_path):
    file, expected = undisturbed
    process = start("run", file, "--out", tmp_path)
    wait_until(lambda: checkpoints(tmp_path / RUN), process)
    os.kill(worker_of(process), signal.SIGTERM)
    said = process.communicate()[1]
    assert "interrupted and saved" in said
    assert "failed" not in said
    assert process.returncode == 128 + signal.SIGTERM
    tomnn("run", file, "--out", tmp_path)
    assert differing(tmp_path, expected) == []


def test_the_bytes_written_grow_with_the_steps_and_no_faster(tmp_path):
    def written(steps):
        def so_far():  # a process takes over the counts of the children that it has waited for
            return int(Path("/proc/self/io").read_text().split("wchar:")[1].split()[0])

        before = so_far()
        settings = sets(f"train={{steps={steps}, batch_size=4, log_every=1, checkpoint_every=50}}")
        tomnn("run", manifest(tmp_path, FAULTY), "--out", tmp_path / str(steps), *settings)
        return so_far() - before

    assert 2 < written(4000) / written(500) < 9


@pytest.mark.parametrize(
    ("text", "kernels"),
    [(FAULTY, {}), (TINY, {"TOMNN_KERNELS": "avx2"})],
    ids=["plain model", "plain processor"],
)
def test_a_run_that_cannot_have_bf16_says_what_it_used(tmp_path, text, kernels):
    command = ["run", manifest(tmp_path, text), "--out", tmp_path / "out"]
    said = tomnn(*command, *sets("train.precision=bf16"), env=kernels).stderr
    assert 'train.precision is "bf16", but training used fp32' in said
    stored = json.loads((tmp_path / "out" / RUN / "results.json").read_text())
    assert stored["training"]["precision"] == "fp32"
