import pytest
from harness import BROKEN, sets, tomnn

VARIANTS = [
    ("llama", "kv_heads=2", "tied_head=true", "initialization=local", "layers=3"),
    ("gpt2", "tied_head=true", "initialization=local", "layers=1"),
    ("canon", "reach=9", "width=30", "heads=3"),
    # These are wide enough to share the beginnings of rows.
    *((model, "width=128", "layers=3") for model in ("llama", "gpt2", "canon")),
    ("stack", 'mixers=["scan","delta","attention","gru"]', "position_scheme=alibi", "loops=2"),
    ("stack", 'mixers=["delta","scan"]', "width=128", "convolution=3", "negative_eigenvalues=true"),
    ("stack", "position_scheme=learned", "dropout=0.2", "kv_heads=2", "initialization=local"),
    (
        "stack",
        'mixers=["mamba","attention","deltanet"]',
        "window=5",
        "biased_distances=3",
        "width=128",
    ),
    (
        "stack",
        'mixers=["deltanet","mamba","gru"]',
        "householders=2",
        'feed_forwards=["experts","swiglu","none"]',
        "loops=3",
        "fewest_loops=1",
        "prelude=1",
        "coda=1",
        "input_injection=true",
    ),
    *(
        ("mad", f"kind={kind}", "length=40")
        for kind in ("noisy_recall", "fuzzy_recall", "selective_copy", "memorization")
    ),
    ("story_world", "wording=hi_tom", "hold_out=names", "test_orders=[0,7]", "hard_questions=0"),
    ("formal", "language=dyck"),
    ("formal", "language=modular_arithmetic"),
    ("formal", "language=cycle_navigation", "train_length=1", "test_lengths=[1,7]"),
    ("formal", "language=addition"),
    ("lstm", "tied_head=true"),
    (
        "sally_anne",
        "characters=8",
        "interactions=12",
        "return_probability=0.5",
        "distractor_probability=0.5",
        "pad_to_order=3",
        "wording=statement",
        "scratchpad=true",
    ),
]


@pytest.mark.parametrize(
    "name", [line.split()[0] for line in tomnn("plugins").stdout.splitlines()[1:]]
)
def test_every_built_in_plugin_keeps_its_contract(name, tmp_path):
    (tmp_path / "a.csv").write_text("context,prompt,answer\nit's here,where?,old box\n")
    options = sets(f"train={tmp_path / 'a.csv'}") if name == "file" else []
    assert " 0 failed" in tomnn("check", name, *options).stdout


@pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: variant[0])
def test_and_under_other_options(variant):
    assert " 0 failed" in tomnn("check", variant[0], *sets(*variant[1:])).stdout


@pytest.mark.parametrize("kind", ["task", "model", "evaluator"])
def test_the_broken_plugins_are_sound_without_their_faults(kind):
    assert " 0 failed" in tomnn("check", BROKEN / f"faulty_{kind}.so").stdout


@pytest.mark.parametrize(
    ("plugin", "fault", "expected"),
    [
        ("faulty_model", "peeks", "peeks at later tokens"),
        ("faulty_model", "wrong_shape", "wrong shape"),
        ("faulty_model", "crashes", "crashed (segmentation fault)"),
        ("faulty_model", "miscounts", "cost() counts"),
        ("faulty_model", "unseeded", "one seed gave two different models"),
        ("faulty_model", "peeks_in_training", "peeks at later tokens"),
        ("faulty_model", "own_dropout", "checkpointing changed the gradient"),
        ("faulty_model", "batch_mates", "the other questions in a batch"),
        ("faulty_model", "mean_gradient", "not the sum of its questions'"),
        ("faulty_model", "unsaved", "a loaded copy answers differently"),
        ("faulty_evaluator", "silent", "reported no metric"),
        ("faulty_evaluator", "repeats", "is reported twice"),
        ("faulty_evaluator", "not_finite", "is not finite"),
        ("faulty_evaluator", "outside_interval", "outside its own interval"),
        ("faulty_evaluator", "keeps_state", "not deterministic"),
        ("faulty_evaluator", "minds_nan", "not a number"),
        ("faulty_task", "keeps_state", "not deterministic"),
        ("faulty_task", "outside_choices", "not among its choices"),
        ("faulty_task", "unknown_word", "'z' in example 0 of train is not a word"),
        ("faulty_task", "escapes", "the split name '../test'"),
    ],
)
def test_a_broken_promise_fails_and_says_which(plugin, fault, expected):
    result = tomnn("check", BROKEN / f"{plugin}.so", *sets(f"fault={fault}"), code=1)
    assert expected in result.stdout + result.stderr
