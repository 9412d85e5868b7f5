import pytest
from harness import TINY, accuracy, manifest, plan, refusal, sample, sets, tomnn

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


def test_a_test_at_a_trained_length_has_no_trained_string_unless_it_says_so(tmp_path):
    file = manifest(tmp_path, FORMAL)
    options = sets("task.train_length=8", "task.test_lengths=[3,8]")
    trained, tested = (
        {question["context"] for question in sample(file, split, "--count=4000", *options)}
        for split in ("train", "test_l8")
    )
    assert not trained & tested
    assert len({text for text in trained | tested if len(text.split()) == 8}) > 220
    warnings = plan(file, *options)[0]["warnings"]
    assert {warning.split(":")[0] for warning in warnings} == {"test_l3"}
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
