import re

import pytest
from harness import TINY, accuracy, manifest, plan, refusal, results, sample, sets, tomnn

FORMAL = '[task]\nplugin = "formal"\n' + TINY[TINY.index("[model]") :]
ANSWERS = {
    "parity": lambda text: "odd" if text.count("1") % 2 else "even",
    "modular_arithmetic": lambda text: str(eval(text) % 5),
    "cycle_navigation": lambda text: str((text.count("right") - text.count("left")) % 5),
}


@pytest.mark.parametrize("language", ANSWERS)
def test_answers_are_pythons_and_lengths_are_as_asked(tmp_path, language):
    file = manifest(tmp_path, FORMAL)
    options = sets(f"task.language={language}", "task.train_length=12", "task.test_lengths=[50]")
    step = 2 if language == "modular_arithmetic" else 1
    for split, lengths in (("train", range(1, 13, step)), ("test_l50", [51 - step])):
        questions = sample(file, split, "--count=300", *options)
        assert {len(question["context"].split()) for question in questions} == set(lengths)
        assert {question["answer"] for question in questions} == set(questions[0]["choices"])
        for question in questions:
            assert question["answer"] == ANSWERS[language](question["context"])


@pytest.mark.parametrize(
    ("language", "shortest"),
    [
        ("parity", 6),
        ("modular_arithmetic", 3),
        ("cycle_navigation", 4),
        ("dyck", 6),
        ("reverse", 2),
        ("addition", 3),
    ],
)
def test_a_test_at_a_trained_length_has_no_trained_string(tmp_path, language, shortest):
    file = manifest(tmp_path, FORMAL)
    lengths = [shortest, shortest + 2, shortest + 4]
    options = sets(
        f"task={{language='{language}', train_length={lengths[-1]}, test_lengths={lengths}}}",
        "vocabulary.answers=sequence",
    )
    trained = {row["context"] for row in sample(file, "train", "--count=8000", *options)}
    for length in lengths:
        tested = {
            row["context"] for row in sample(file, f"test_l{length}", "--count=500", *options)
        }
        assert len(tested) > 3
        assert not trained & tested


def test_a_length_with_too_few_strings_is_a_test_only_if_it_is_not_trained(tmp_path):
    file = manifest(tmp_path, FORMAL)
    tomnn("run", file, "--out", tmp_path / "a", *sets("task={train_length=8, test_lengths=[3,8]}"))
    assert {row["split"] for row in results(tmp_path / "a")} == {"validation", "test_l8"}
    assert not plan(file, *sets("task={train_length=2, test_lengths=[3]}"))[0]["warnings"]
    assert "twice" in refusal("plan", file, *sets("task.test_lengths=[9,9]"))


def test_a_gru_carries_parity_to_ten_times_its_trained_length_and_attention_does_not(tmp_path):
    options = sets(
        "task.train_length=10",
        "task.test_lengths=[100]",
        "model.plugin=stack",
        "train={steps=500, batch_size=64, learning_rate=1e-2}",
        "evaluation.questions=512",
        "sweep=[{'model.mixers'=[['gru'], ['attention']]}]",
    )
    tomnn("run", manifest(tmp_path, FORMAL), "--out", tmp_path / "out", *options)
    scores = [
        accuracy(tmp_path / "out", "test_l100", **{"model.mixers": f'["{mixer}"]'})
        for mixer in ("gru", "attention")
    ]
    assert scores[0] > 0.95
    assert scores[1] < 0.6


def is_dyck(text):
    """With its depth bounded, the language is regular."""
    nested = ""
    for _ in range(3):
        nested = rf"(?:\({nested}\)|\[{nested}\])*"
    return re.fullmatch(nested, text.replace(" ", "")) is not None


def test_half_of_dycks_strings_nest_and_half_of_the_rest_nearly_do(tmp_path):
    options = sets("task.language=dyck", "task.test_lengths=[40]")
    for split in ("train", "test_l40"):
        rows = sample(manifest(tmp_path, FORMAL), split, "--count=2000", *options)
        assert all((row["answer"] == "yes") == is_dyck(row["context"]) for row in rows)
        wrong = [row["context"].split() for row in rows if row["answer"] == "no"]
        assert 920 < len(wrong) < 1080
    assert {len(symbols) for symbols in wrong} == {40}
    # A random string has five such pairs on average, and a few edits make one or two.
    clashes = sorted(len(re.findall(r"\(\]|\[\)", "".join(symbols))) for symbols in wrong)
    assert 0.45 < sum(count <= 1 for count in clashes) / len(clashes) < 0.55
    assert any("( ( (" in row["context"] for row in rows if row["answer"] == "yes")
