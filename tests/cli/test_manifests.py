import resource
import tomllib

import pytest
from harness import QUICKSTART, ROOT, TINY, manifest, plan, refusal, sample, sets, tomnn


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("width = 16", "widht = 16", ":9: unknown key model.widht; did you mean model.width?"),
        ("[train]", "[trian]", "did you mean train.batch_size?"),
        ("width = 16", "learning_rate = 1", "did you mean train.learning_rate?"),
        (
            'plugin = "llama"',
            'plugni = "llama"',
            ":8: unknown key model.plugni; did you mean model.plugin?",
        ),
        ("width = 16", 'width = "16"', ':9: model.width = "16" is text; it needs a whole number'),
        ("width = 16", "width = 16.0", ":9: model.width = 16.0 is a decimal number"),
        ("steps = 20", "learning_rate = nan", ":14: train.learning_rate = nan is not a finite"),
        ("steps = 20", "steps = -1", ":14: train.steps = -1 is out of range; it goes from 0 to"),
        ("steps = 20", "steps = 20\nepochs = 2", "are both set"),
        ("steps = 20", 'device = "gpu"', ':14: train.device = "gpu" is not one of auto, cpu, cuda'),
        (
            "heads = 2",
            "heads = 3",
            ":10: model.heads = 3 does not divide model.width = 16; try 2 or 4",
        ),
        ('"llama"', '"lama"', ":8: model.plugin: there is no plugin 'lama'; did you mean 'llama'?"),
        ('"llama"', '"recall"', "is of the kind task, not model"),
        (
            "hard_questions = 0",
            "interactions = 7",
            ":5: task.interactions = 7 has no valid graph on 4 characters; any number from 2 to 6",
        ),
        ("hard_questions = 0", "test_orders = [5]", ":5: task.test_orders = [5] asks for order 5"),
        ("hard_questions = 0", "containers = 11", ":5: task.containers = 11 needs 11 words"),
        ("hard_questions = 0", 'names_file = "gone.txt"', "gone.txt, which does not exist"),
        (
            "questions = 32",
            'splits = ["tset"]',
            ":20: evaluation.splits: the task has no split 'tset'",
        ),
        ("questions = 32", "[[sweep]]\nseed = [1, 2]\n'model.width' = [8]", "move together"),
        (
            "questions = 32",
            "[[sweep]]\n'model.heads' = [2, 5]",
            ":21: model.heads = 5 does not divide",
        ),
        ("questions = 32", "[sweep]\nseed = [1]", "double brackets"),
        ("width = 16", "width = = 16", ":9: not valid TOML"),
    ],
)
def test_a_mistake_gets_one_message_before_any_work(tmp_path, old, new, expected):
    message = refusal("run", manifest(tmp_path, TINY.replace(old, new)), "--out", tmp_path / "out")
    assert "tiny.toml:" in message
    assert expected in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["rnu"], "did you mean 'run'"),
        (["run"], "MANIFEST is missing"),
        (["run", "gone.toml"], "gone.toml: cannot read it"),
        (["run", QUICKSTART, "--job", "2"], "did you mean --jobs"),
        (["run", QUICKSTART, "--jobs", "0"], "a whole number from 1"),
        (["plan", QUICKSTART, "--set", "seed"], "write KEY=VALUE"),
        (["plan", QUICKSTART, "--set", "model=gpt2"], "--set model=gpt2: model is a table"),
        (["sample", QUICKSTART, "--split", "test"], "it has train, validation, test_k1"),
    ],
)
def test_a_bad_command_line_says_what_would_work(words, expected):
    assert expected in refusal(*words)


def test_layers_merge_and_paths_start_from_the_file_that_holds_them(tmp_path):
    base = tmp_path / "a base é"
    manifest(base, TINY.replace("hard_questions = 0", 'objects_file = "things.txt"'))
    (base / "things.txt").write_text("teapot\n")
    child = manifest(
        tmp_path / "child",
        'extends = "../a base é/tiny.toml"\n[train]\nlearning_rate = 1\nsteps = 7',
        "mine.toml",
    )
    tomnn(
        "run",
        child,
        "--out",
        "ö ut",
        *sets("train.steps=0", "model.initialization=normal"),
        cwd=tmp_path,
    )
    run = tmp_path / "ö ut/runs/seed-0"
    resolved = tomllib.loads((run / "resolved.toml").read_text())
    assert (resolved["name"], resolved["model"]["width"], resolved["model"]["initialization"]) == (
        "mine",
        16,
        "normal",
    )
    assert (resolved["train"]["learning_rate"], resolved["train"]["steps"]) == (1.0, 0)
    assert "teapot" in (run / "predictions/test_k1.jsonl").read_text()


def test_a_swapped_plugin_takes_its_own_options_with_it_but_not_a_typo(tmp_path):
    file = manifest(tmp_path, TINY.replace("heads = 2", "kv_heads = 1"))
    assert plan(file, *sets("model.plugin=lstm", "task.plugin=recall"))[0]["splits"]["test_p8"] > 0
    assert "unknown key model.kv_heads" in refusal(
        "plan", file, *sets("model.plugin=lstm", "model.kv_heads=2")
    )


def test_a_cycle_of_extends_is_named(tmp_path):
    manifest(tmp_path, 'extends = "a.toml"', "b.toml")
    manifest(tmp_path, 'extends = "b.toml"', "a.toml")
    assert "b.toml:1: extends forms a cycle: a.toml -> b.toml -> a.toml" in refusal(
        "plan", "a.toml", cwd=tmp_path
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_manifests_and_pools_read_the_same_however_they_were_saved(tmp_path, encoding):
    names = "Zoë\nRenée\n李\nJean Luc\n"
    text = TINY.replace("hard_questions = 0", 'names_file = "names.txt"')
    (tmp_path / "names.txt").write_text(names)
    clean = sample(manifest(tmp_path, text), "test_k2", "--count=5")
    for name, content in (("names.txt", names), ("tiny.toml", text)):
        (tmp_path / name).write_bytes(content.replace("\n", "  \r\n\r\n").encode(encoding))
    assert sample(tmp_path / "tiny.toml", "test_k2", "--count=5") == clean
    assert "Zoë" in clean[0]["context"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"A\nB\nA\nC\n", "names.txt:3: 'A' is also at"),
        (b"A,B,C,D\n", "put one on each line"),
        (b"A\nZo\xeb\n", "names.txt:2: this is not valid UTF-8"),
    ],
)
def test_an_ambiguous_pool_is_refused(tmp_path, content, expected):
    (tmp_path / "names.txt").write_bytes(content)
    assert expected in refusal("plan", QUICKSTART, *sets("task.names_file=names.txt"), cwd=tmp_path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#" * (1 << 21), "limit of 1 MiB"),
        ("a" + ".a" * 300_000 + " = 1", "limit of 16 parts"),
        ("a = " + "[" * 300_000, "limit of 16"),
        (
            TINY
            + "".join(
                f"[[sweep]]\n'{key}' = {list(range(1, 1000))}\n"
                for key in ("seed", "train.steps", "model.layers")
            ),
            "limit of 10000 runs",
        ),
        (TINY.replace("hard_questions = 0", "characters = 1000"), "from 2 to 10"),
        (TINY.replace("width = 16", "width = 65536\nlayers = 1024"), "will not fit in memory"),
    ],
    ids=["size", "dots", "nesting", "runs", "characters", "memory"],
)
def test_past_a_limit_the_refusal_is_clear_under_a_memory_cap(tmp_path, text, expected):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    assert expected in refusal("run", manifest(tmp_path, text), cwd=tmp_path, preexec_fn=cap)


def test_plan_warns_of_a_run_that_will_not_fit():
    assert (
        "will not fit"
        in plan(QUICKSTART, *sets("model.width=65536", "model.layers=1024"))[0]["warnings"][0]
    )


def test_the_manifest_reference_is_what_the_declarations_say():
    reference = (ROOT / "docs" / "manifest.md").read_text()
    plugins = [line.split()[0] for line in tomnn("plugins").stdout.splitlines()[1:]]
    assert len(plugins) >= 12
    for name in ["manifest", "vocabulary", "train", "evaluation", *plugins]:
        for line in tomnn("plugins", name, "--format=markdown").stdout.splitlines()[2:]:
            assert line in reference, name


def test_a_manifest_can_be_piped_or_named_from_the_built_in_ones(tmp_path):
    manifest(tmp_path, name="quickstart.toml")
    piped = manifest(tmp_path, 'extends = "quickstart.toml"\ntrain.steps = 7', "away/piped.toml")
    with piped.open() as text:
        assert plan("-", stdin=text, cwd=tmp_path)[0]["steps"] == 7
    assert plan("quickstart.toml", cwd=tmp_path)[0]["steps"] == 20
    built_in = tomnn("plan", "quickstart.toml", cwd=tmp_path / "away")
    assert "There is no quickstart.toml here" in built_in.stderr
    assert " 2500 " in built_in.stdout
