"""What a run says of its device, with a mock of NVIDIA's driver."""

import re

from harness import BUILD, RUN, manifest, refusal, sets, tomnn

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
    assert said.count("warning: this machine's Mock GPU is not used: so small a run") == 1
    assert "LibTorch" in refusal(*command, tmp_path / "a", *sets("train.device=cuda"), env=MOCK)
    assert "finds none" in refusal(*command, tmp_path / "a", *sets("train.device=cuda"))
    assert "GPU" not in tomnn(*command, tmp_path / "b", *sets("train.device=cpu"), env=MOCK).stderr


def test_the_selftest_fails_on_a_gpu_that_cannot_be_used(tmp_path):
    said = tomnn("selftest", "--out", tmp_path / "figures.json", env=MOCK, code=1).stderr
    assert "Mock GPU is not used: " in said
    assert "--device cpu" in said


def test_a_large_run_tries_the_gpu_in_a_worker_and_no_process_forks_with_the_driver(tmp_path):
    env = MOCK | {"MOCK_DRIVER_LOG": str(tmp_path / "log")}
    large = sets("model.feed_forward=12000", "train.steps=1")
    said = tomnn("run", manifest(tmp_path), "--out", tmp_path / "out", *large, env=env).stderr
    assert "Mock GPU is not used: LibTorch" in said
    assert (tmp_path / "log").read_text().split() == ["init"] * 2


def libraries_of(*words, folder):
    """Those that each process of the command has loaded."""
    folder.mkdir()
    tomnn(*words, env=MOCK | {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(folder / "log")})
    return [set(re.findall(r"lib\w+", file.read_text())) for file in folder.iterdir()]


def test_only_a_worker_loads_libtorch_and_without_cuda_unless_it_wants_a_gpu(tmp_path):
    file, out = manifest(tmp_path), tmp_path / "out"
    both = libraries_of("run", file, "--out", out, folder=tmp_path / "run")
    assert sorted("libtorch_cpu" in one for one in both) == [False, True]
    assert not any("libtorch_cuda" in one for one in both)
    for words in (
        ["--help"],
        ["run", "--help"],
        ["plugins"],
        ["describe", "stack"],
        ["schema"],
        ["status", out],
        ["compare", out],
        ["report", out],
        ["sample", file, "--split=train"],
        ["audit", file, "--examples=8"],
    ):
        (loaded,) = libraries_of(*words, folder=tmp_path / f"{words[0]}{len(words)}")
        assert "libtomnn_host" in loaded
        assert "libtorch_cpu" not in loaded, words
