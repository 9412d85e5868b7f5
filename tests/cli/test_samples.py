"""Each task's data, held to a stored text."""

import os

import pytest
from harness import ROOT, json_lines, manifest, sets, tomnn

SAMPLES = ROOT / "tests" / "fixtures" / "samples"
SETTINGS = {
    "sally_anne": ("{plugin='sally_anne'}", "train validation test_k2 hard_k3 seen_k1"),
    "sally_anne_less_given_away": (
        "{plugin='sally_anne', characters=6, containers=7, any_density=true, any_role=true, "
        "distinct_moves=true, balanced_answers=true, train_orders=[1,2,3], order_weights=[1,2,3], "
        "test_orders=[4], deep_questions=12, hard_questions=64}",
        "train test_k4 hard_k4 deep_k4",
    ),
    "sally_anne_presence": (
        "{plugin='sally_anne', stay_probability=0.4, return_probability=0.5, "
        "distractor_probability=0.5, wording='statement', pad_to_order=3, hold_out='shapes'}",
        "train test_k2",
    ),
    "sally_anne_scratchpad": (
        "{plugin='sally_anne', scratchpad=true, hold_out='names', questions_per_scene=2}",
        "train test_k3",
    ),
    "story_world": ("{plugin='story_world', episodes=1, hard_questions=8}", "test_k2 hard_k3"),
    "recall": ("{plugin='recall', questions_per_scene=2}", "train validation test_p8"),
    **{
        f"formal_{language}": (
            f"{{plugin='formal', language='{language}', train_length=9, test_lengths=[4, 12]}}",
            "train validation test_l4 test_l12",
        )
        for language in (
            "parity",
            "modular_arithmetic",
            "cycle_navigation",
            "dyck",
            "reverse",
            "addition",
        )
    },
    "mqar": ("{plugin='mqar', vocabulary=40, length=12, pairs=2}", "train test_x2"),
    "group": ("{plugin='group', train_length=3, test_lengths=[4]}", "train test_l4"),
    "hops": ("{plugin='hops', length=6, train_hops=2, test_hops=[2]}", "test_h2"),
    "copy": ("{plugin='copy', shortest=2, train_length=3, test_lengths=[4]}", "train test_l4"),
    **{
        f"mad_{kind}": (f"{{plugin='mad', kind='{kind}', length={length}, copied=2}}", "test")
        for kind, length in (
            ("recall", 10),
            ("noisy_recall", 10),
            ("fuzzy_recall", 24),
            ("selective_copy", 9),
            ("memorization", 4),
        )
    },
    "file_table": (
        "{plugin='file', test=['files/table.csv'], context_field='story', prompt_field='question', "
        "answer_field='label', answer_is='index', choices_field=['A', 'B'], tag_fields=['kind']}",
        "table",
    ),
    "file_babi": ("{plugin='file', test=['files/stories.txt']}", "stories"),
}


def spelled(file, split, task):
    """As it is printed for people, and then what each rule answers."""
    command = ["sample", file, "--split", split, "--count=4", *sets(f"task={task}")]
    text = tomnn(*command, cwd=SAMPLES).stdout
    for row in json_lines(tomnn(*command, "--json", cwd=SAMPLES).stdout):
        for rule, answer in (row["baselines"] | row.get("rivals", {})).items():
            text += f"{split} {row['index']}, {rule}: {answer}\n"
    return text


@pytest.mark.parametrize("name", SETTINGS)
def test_a_task_gives_the_data_that_is_stored(tmp_path, name):
    task, splits = SETTINGS[name]
    text = "\n".join(spelled(manifest(tmp_path, ""), split, task) for split in splits.split())
    stored = SAMPLES / f"{name}.txt"
    if os.environ.get("TOMNN_WRITE_SAMPLES"):
        stored.write_text(text)
    assert text == stored.read_text()
