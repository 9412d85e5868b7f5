"""What a run says of its device, with a mock of NVIDIA's driver."""

import shutil

import pytest
from harness import BUILD, RUN, TOMNN, manifest, refusal, sets, tomnn

MOCK = {"LD_LIBRARY_PATH": str(BUILD / "tests/mock_driver")}


def test_every_run_says_its_device_and_precision(tmp_path):
    for steps in (0, 2):
        out = tmp_path / str(steps)
        said = tomnn("run", manifest(tmp_path), "--out", out, *sets(f"train.steps={steps}")).stderr
        assert " on the CPU (" in said
        assert "1 thread) in fp32" in said
    assert "scoring on the CPU" in tomnn("evaluate", out / RUN).stderr


def test_a_gpu_that_cannot_be_used_is_never_passed_over_in_silence(tmp_path):
    command = ["run", manifest(tmp_path), "--out"]
    said = tomnn(*command, tmp_path / "auto", env=MOCK).stderr
    assert said.count("warning: this machine's Mock GPU is not used: ") == 1
    assert "LibTorch" in refusal(*command, tmp_path / "a", *sets("train.device=cuda"), env=MOCK)
    assert "finds none" in refusal(*command, tmp_path / "a", *sets("train.device=cuda"))
    assert "GPU" not in tomnn(*command, tmp_path / "b", *sets("train.device=cpu"), env=MOCK).stderr


def test_the_selftest_fails_on_a_gpu_that_cannot_be_used(tmp_path):
    said = tomnn("selftest", "--out", tmp_path / "figures.json", env=MOCK, code=1).stderr
    assert "Mock GPU is not used: " in said
    assert "--device cpu" in said


def test_no_process_forks_once_it_has_started_the_driver_not_even_under_mpi(tmp_path):
    mpirun = shutil.which("mpirun")
    if not (mpirun and (BUILD / "lib/tomnn/libtomnn_mpi.so").exists()):
        pytest.skip("built without MPI")
    env = MOCK | {"MOCK_DRIVER_LOG": str(tmp_path / "log")}
    command = ["run", manifest(tmp_path), "--out", tmp_path / "out", *sets("sweep=[{seed=[0,1]}]")]
    tomnn(*command, env=env, program=[mpirun, "-n", "2", TOMNN])
    words = (tmp_path / "log").read_text().split()
    assert set(words) == {"init"}
    assert len(words) >= 4  # in two ranks, and afresh in the worker of each
