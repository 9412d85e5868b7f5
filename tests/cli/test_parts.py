"""`--part I/N`: array jobs in one folder."""

import pytest
from harness import (
    TINY,
    checkpoints,
    differing,
    manifest,
    refusal,
    results,
    sets,
    start,
    tomnn,
    wait_until,
)

SWEEP = TINY + "[[sweep]]\nseed = [0, 1, 2, 3]\n"


def finished(out):
    return sorted(file.parent.name for file in out.glob("runs/*/results.json"))


def test_parts_that_start_together_leave_the_bytes_of_one_command(tmp_path):
    file = manifest(tmp_path, SWEEP)
    tomnn("run", file, "--out", tmp_path / "whole")
    parts = [start("run", file, "--out", tmp_path / "parts", f"--part={i}/5") for i in range(5)]
    said = [part.communicate(timeout=200)[1] for part in parts]
    assert [part.returncode for part in parts] == [0] * 5, said
    assert sum(text.count(": finished") for text in said) == 4
    assert differing(tmp_path / "whole", tmp_path / "parts") == []


def test_a_part_takes_every_nth_run_and_only_the_last_writes_the_report(tmp_path):
    command = ["run", manifest(tmp_path, SWEEP), "--out", tmp_path / "out"]
    assert "Other parts have 2 runs to go" in tomnn(*command, "--part=1/2").stderr
    assert finished(tmp_path / "out") == ["seed-1", "seed-3"]
    assert not (tmp_path / "out/report.html").exists()
    assert "4 of 4" in tomnn(*command, "--part=0/2").stdout
    assert {row["seed"] for row in results(tmp_path / "out")} == set("0123")


def test_a_failed_run_fails_its_own_part_and_holds_up_no_report(tmp_path):
    file = manifest(tmp_path, TINY + '[[sweep]]\n"train.learning_rate" = [1e30, 1e-3]\n')
    command = ["run", file, "--out", tmp_path / "out"]
    assert "1 of 1 runs failed" in tomnn(*command, "--part=0/2", code=1).stderr
    tomnn(*command, "--part=1/2")
    assert "failed: " in (tmp_path / "out/report.html").read_text()


def test_no_run_is_worked_on_twice_at_once(tmp_path):
    out = tmp_path / "out"
    command = ["run", manifest(tmp_path, SWEEP), "--out", out, *sets("train.steps=1000000")]
    for first, seconds in (
        (["--part=0/2"], {"--part=2/3": "another part is working on seed-2", "--jobs=1": "locked"}),
        ([], {"--part=1/2": "locked"}),
    ):
        process = start(*command, *first)
        assert "training on" in process.stderr.readline() + process.stderr.readline()
        wait_until(lambda: checkpoints(out / "runs/seed-0"), process)
        for flag, message in seconds.items():
            assert message in refusal(*command, flag)
        process.kill()
        process.communicate(timeout=60)


@pytest.mark.parametrize("part", ["2/2", "1", "-1/2", "0/0", "a/b", "0/2/3", ""])
def test_a_bad_part_is_refused(tmp_path, part):
    assert "from 0 to N - 1" in refusal("run", manifest(tmp_path), "--part", part)
