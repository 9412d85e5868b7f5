"""What a model must beat, and what a verdict may rest on."""

import random
import re
from collections import Counter

import pytest
from harness import (
    RUN,
    audit,
    compare,
    errands,
    estimate,
    manifest,
    run_on,
    sample,
    score,
    score_first_choice,
    sets,
    tomnn,
    write_records,
)

BOTH = 'evaluators=["accuracy", "shortcuts"]'
LAST_NAME = r"""re.findall(r"(\w+) thinks?\b", q["prompt"])[-1]"""
LAST_NAMED = rf"""re.search({LAST_NAME} + r" moved the \w+ to (\w+)", q["context"])[1]"""


def on_files(folder, **files):
    paths = {
        name: str(write_records(folder / f"{name}.jsonl", rows)) for name, rows in files.items()
    }
    train = f"train = '{paths.pop('train')}'" if "train" in paths else ""
    return manifest(folder, f"[task]\nplugin = 'file'\n{train}\ntest = {list(paths.values())}")


def rule(out, name, split="test"):
    return estimate(out, split, "rule_accuracy", slice=f"rule={name}")["value"]


@pytest.mark.parametrize("with_training", [True, False])
def test_a_constant_answer_does_not_beat_the_shortcuts(tmp_path, with_training):
    chance = random.Random(0)
    rows = [
        {
            "context": f"w{at}",
            "prompt": "so",
            "answer": "yes" if at % 5 == 0 else "no",
            "choices": chance.sample(["yes", "no"], 2),
        }
        for at in range(400)
    ]
    file = on_files(tmp_path, test=rows[200:], **({"train": rows[:200]} if with_training else {}))
    printed = score(file, tmp_path / "out", '"no"', BOTH).stdout
    assert "It does not beat the best shortcut" in printed
    assert (
        rule(tmp_path / "out", "commonest_in_training" if with_training else "commonest_answer")
        == 0.8
    )


def test_trainings_commonest_answer_is_the_commonest_among_the_choices(tmp_path):
    train = [{"context": "", "prompt": "p", "answer": word} for word in "aaabbc"]
    test = [
        {"context": "", "prompt": f"p{at}", "answer": "b", "choices": ["c", "b"]} for at in range(4)
    ]
    score_first_choice(on_files(tmp_path, train=train, test=test), tmp_path / "out", BOTH)
    assert rule(tmp_path / "out", "commonest_in_training") == 1


@pytest.mark.parametrize(
    ("place", "name"), [(0, "choice_1"), (2, "choice_3"), (17, "choice_18"), (-1, "last_choice")]
)
def test_a_position_among_the_choices_does_not_beat_the_shortcuts(tmp_path, place, name):
    rows = []
    for at in range(100):
        choices = [f"sort{at}x{other}" for other in range(20 + at % 7)]
        answer = choices[place if at % 10 else 5]
        rows.append({"context": f"w{at}", "prompt": "so", "answer": answer, "choices": choices})
    file = on_files(tmp_path, test=rows)
    printed = score(file, tmp_path / "out", f'q["choices"][{place}]', BOTH).stdout
    assert "It does not beat the best shortcut" in printed
    assert rule(tmp_path / "out", name) == 0.9
    # A quick model learns the same position, and the finding names the first of equals.
    assert f"It follows the rule {min(name, 'choices_only')}: they agree on 100.0%" in printed
    assert estimate(tmp_path / "out", "test", "best_shortcut")["value"] == 0.9
    assert place < 0 or audit(file)["test"]["shortcuts"][name] == 0.9


def test_recall_has_the_commonest_value_of_the_context(tmp_path):
    for row in sample(manifest(tmp_path, "task.plugin = 'recall'"), "test_p8", "--count=200"):
        counts = Counter(re.findall(r"v\d+", row["context"]))
        assert counts[row["baselines"]["commonest_value"]] == max(counts.values())


def test_a_test_file_is_not_offered_the_answers_of_another(tmp_path):
    gates = [
        {"context": "", "prompt": f"Gate {at}?", "answer": ["yes", "no"][at % 2]}
        for at in range(10)
    ]
    geese = [{"context": "", "prompt": f"Geese {at}?", "answer": str(at)} for at in range(10)]
    score_first_choice(on_files(tmp_path, gates=gates, geese=geese), tmp_path / "out")
    assert [estimate(tmp_path / "out", name, "chance")["value"] for name in ("gates", "geese")] == [
        0.5,
        0.1,
    ]


def test_rules_pick_from_the_choices_that_the_model_has(tmp_path):
    train, test = (
        [{key: row[key] for key in ("context", "prompt", "answer")} for row in errands(numbers)]
        for numbers in (range(30), range(30, 39))
    )
    test = [row | {"context": row["context"] + " urn"} for row in test] + [
        test[0] | {"answer": "urn"}
    ]
    run_on(tmp_path, BOTH, train=train, test=test)
    # The model is not offered "urn" where it is wrong, so the rule is not misled by it either.
    assert rule(tmp_path / "out", "last_in_story") == 0.9


def test_a_split_where_a_rule_is_always_right_has_no_part_in_a_verdict(tmp_path):
    drawn = """zlib.crc32(q["id"].encode())"""
    follows = f""" "thinks" not in q["prompt"] or {drawn} % 100 > 15"""
    mostly = f"""{LAST_NAMED} if {follows} else q["choices"][{drawn} % 3]"""
    said = {}
    for orders in ("[1,2]", "[2]", "[1]"):
        settings = [BOTH, f"task.test_orders={orders}", "evaluation.questions=512"]
        said[orders] = score(
            manifest(tmp_path), tmp_path / orders, mostly, *settings
        ).stdout.splitlines()[-2:]
    assert [line.replace(" outside test_k1", "") for line in said["[1,2]"]] == said["[2]"]
    assert said["[1]"][0] == (
        "No split can tell it from the best shortcut: test_k1 has a shortcut that is always right."
    )


def test_no_verdict_rests_on_one_story(tmp_path):
    settings = [
        'evaluators=["accuracy", "shortcuts", {plugin="minimal_pairs", pairs=1}]',
        "evaluation.questions=4",
    ]
    printed = score(manifest(tmp_path), tmp_path / "out", LAST_NAMED, *settings).stdout
    finding = printed.split("\n\n")[-1].splitlines()[1:]
    assert len(finding) == 4
    assert all(line.startswith(("Too few", "No split can tell")) for line in finding), finding


def test_an_untrained_model_is_not_said_to_gain_from_training(tmp_path):
    settings = sets("train.steps=0", 'evaluators=[{plugin="probe", scenes=32}]')
    printed = tomnn("run", manifest(tmp_path), "--out", tmp_path / "out", *settings).stdout
    assert "No probe beats its controls beyond the intervals." in printed


def test_the_findings_numbers_are_means_over_all_seeds_whichever_split_is_their_worst(tmp_path):
    file = manifest(tmp_path, "task = {plugin = 'recall', test_pairs = [7, 8]}")
    settings = ["evaluation.questions=64", "sweep=[{seed=[0,1,2,3,4,5]}]"]
    printed = score_first_choice(file, tmp_path / "out", *settings).stdout
    worst = {
        re.search(r"on (test_p\d) it has", path.read_text())[1]
        for path in tmp_path.glob("out/runs/*/results.json")
    }
    assert len(worst) == 2
    split, model, best = re.search(
        r"on (test_p\d) it has (.*)% against (.*)%\.\n", printed
    ).groups()
    (row,) = (row for row in compare(tmp_path / "out") if row["split"] == split)
    assert [model, best] == [f"{100 * float(row[key]):.1f}" for key in ("value", "best_shortcut")]


def test_more_seeds_on_the_same_questions_do_not_narrow_the_interval(tmp_path):
    file = on_files(tmp_path, test=errands(range(21)))
    score_first_choice(file, tmp_path / "out", "sweep=[{seed=[0,1,2]}]")
    (all_seeds,), (one,) = compare(tmp_path / "out"), compare(tmp_path / "out" / RUN)
    assert (all_seeds["interval_over"], one["interval_over"]) == (
        "seeds and questions",
        "questions",
    )
    for end in ("low", "high"):
        assert float(all_seeds[end]) == pytest.approx(float(one[end]))


def test_a_table_gives_the_steps_taken_where_validation_ended_training(tmp_path):
    settings = sets(
        'sweep=[{"train.steps"=[30, 40]}]', "train={validate_every=10, stop_at_accuracy=0.01}"
    )
    printed = tomnn("run", manifest(tmp_path), "--out", tmp_path / "out", *settings).stdout
    header, first, *_ = printed.split("\n\n")[1].splitlines()  # the columns beyond 100
    assert header.endswith("steps taken")
    assert first.endswith(" 10")
    assert {row["steps"] for row in compare(tmp_path / "out")} == {"10"}
