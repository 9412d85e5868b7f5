"""`tomnn audit` for the authors of benchmarks, and `score` where every shortcut is wrong."""

import random
import re

import pytest
from harness import (
    HI_TOM,
    audit,
    estimate,
    manifest,
    refusal,
    results,
    sample,
    score,
    sets,
    tomnn,
    write_records,
)

ALL_HI_TOM = HI_TOM.with_name("all.json")
needs_all = pytest.mark.skipif(not ALL_HI_TOM.exists(), reason=f"no Hi-ToM at {ALL_HI_TOM}")


@needs_all
def test_hi_tom_gets_the_known_scores_of_the_shortcut_and_of_the_engine():
    slices = audit(ALL_HI_TOM)["all"]["slices"]

    def row(style, score):
        wanted = [{"prompting_type": style, "order": order} for order in (1, 2, 3, 4)]
        return [round(100 * score(one), 1) for one in slices if one["tags"] in wanted]

    assert row("CoTP", lambda one: one["shortcuts"]["earliest_leaver"]) == [71.7, 85, 95.8, 94.2]
    assert row("CoTP", lambda one: one["agreed"] / one["read"]) == [100, 95.8, 95.8, 94.2]
    assert row("VP", lambda one: one["agreed"] / one["read"]) == [100, 75, 62.5, 54.2]
    printed = tomnn("audit", ALL_HI_TOM, *sets("task.where=['prompting_type=CoTP']")).stdout
    assert re.search(r"earliest_leaver +100.0% +71.7% +85.0% +95.8% +94.2%\n", printed)
    assert "17 of 600 labels are not what the belief engine answers" in printed
    for question in sample(ALL_HI_TOM, "all", "--count=50"):
        assert {"earliest_leaver", "first_named", "last_named"} <= set(question["baselines"])


@pytest.mark.parametrize("group", [(4, 4), (6, 9)])
def test_the_engine_and_the_shortcuts_agree_with_sally_anne_on_the_papers_scenes(tmp_path, group):
    orders = list(range(1, group[0] + 1))
    task = f"plugin='sally_anne', characters={group[0]}, interactions={group[1]}"
    file = manifest(tmp_path, f"task = {{{task}, train_orders={orders}, questions_per_scene=4}}")
    rows = sample(file, "train", "--count=3000")
    bare = write_records(tmp_path / "bare.jsonl", [row | {"baselines": {}} for row in rows])
    found = audit(bare)["bare"]
    assert (found["derived"], found["disagreements"]) == (3000, [])
    for rule in ("first_named", "last_named", "earliest_leaver", "latest_leaver", "final_location"):
        right = sum(row["baselines"][rule] == row["answer"] for row in rows)
        assert found["shortcuts"][rule] == pytest.approx(right / 3000)


TOMI = """1 Ida entered the shed.
2 Bo entered the shed.
3 Cy entered the yard.
4 The key is in the urn.
5 The urn is in the shed.
6 Ida exited the shed.
7 Cy hates the fig
8 Bo moved the key to the tin.
9 The tin is in the shed.
"""


@pytest.mark.parametrize("comes_back", [False, True])
def test_tomis_stories_are_replayed_and_a_wrong_label_is_named(tmp_path, comes_back):
    story = TOMI + f"10 Ida entered the {'shed' if comes_back else 'yard'}.\n"
    hers = "tin" if comes_back else "urn"
    questions = {
        "Where was the key at the beginning?": "urn",
        "Where is the key really?": "tin",
        "Where will Ida look for the key?": hers,
        "Where does Bo think that Ida searches for the key?": hers,
        "Where will Bo look for the key?": "urn",
    }
    text = "".join(f"{story}11 {asked}\t{answer}\t1\n" for asked, answer in questions.items())
    found = audit(manifest(tmp_path, text, "tomi.txt"))["tomi"]
    assert found["derived"] == 5
    assert [(one["index"], one["derived_answer"]) for one in found["disagreements"]] == [(4, "tin")]
    assert {"earliest_leaver", "first_named", "last_named"} <= set(found["shortcuts"])


def test_the_engine_says_nothing_of_a_story_with_a_sentence_that_it_does_not_know(tmp_path):
    story = re.sub(r"\d ", "", TOMI) + "Ida peeked through the door."
    record = {"context": story, "prompt": "Where will Ida look for the key?", "answer": "tin"}
    found = audit(write_records(tmp_path / "a.jsonl", [record]))["a"]
    assert (found["derived"], found["shortcuts"]["earliest_leaver"]) == (0, 0)


def leaky(leak, count, seed=0):
    """Each story is asked about four times. Its answer is random, but for `leak`."""
    draw = random.Random(seed)
    records = []
    for number in range(count):
        choices = draw.sample(["urn", "tin", "cup", "pot", "jar", "jug"], 4)
        answer = draw.choice(choices)
        noise = " ".join(f"w{draw.randrange(5000)}" for _ in range(8))
        if leak == "choices_only":
            choices = [f"very {one}" if one == answer else one for one in choices]
            answer = f"very {answer}"
        hint = f"h{answer[::-1]}"
        for copy in range(4):
            records.append(
                {
                    "context": f"{noise} {hint if leak == 'bag_of_words' else ''}",
                    "prompt": f"Where, {'abcd'[copy]}? {hint if leak == 'question_only' else ''}",
                    "choices": choices,
                    "answer": answer,
                    "tags": {"half": number % 2},
                }
            )
    return records


@pytest.mark.parametrize(
    ("leak", "finders"),
    [
        ("none", set()),
        ("choices_only", {"choices_only", "question_only", "bag_of_words"}),
        ("question_only", {"question_only", "bag_of_words"}),
        ("bag_of_words", {"bag_of_words"}),
    ],
)
def test_quick_models_find_what_leaks_and_cannot_recall_a_story(tmp_path, leak, finders):
    found = audit(write_records(tmp_path / "a.jsonl", leaky(leak, 400)))["a"]
    for model in ("choices_only", "question_only", "bag_of_words"):
        reached = found["shortcuts"][model]
        assert reached > 0.9 if model in finders else reached < 0.35
    assert [one["tags"] for one in found["slices"]] == [{"half": 0}, {"half": 1}]


def test_quick_models_learn_from_the_training_file_but_not_from_its_copies_of_tests(tmp_path):
    def reached(train, test):
        files = sets(f"task.train={write_records(tmp_path / 'train.jsonl', train)}")
        found = audit(write_records(tmp_path / "a.jsonl", test), *files)["a"]
        return found["shortcuts"]["bag_of_words"]

    assert reached(leaky("bag_of_words", 300), leaky("bag_of_words", 10, seed=1)) > 0.9
    assert reached(leaky("none", 300), leaky("none", 100)) < 0.4


def test_a_breakdown_can_be_asked_for(tmp_path):
    file = manifest(tmp_path, "task = {plugin='story_world', test_orders=[1], hard_questions=0}")
    printed = tomnn("audit", file, "--examples=64", "--by=needs", "--by=order").stdout
    assert "test_k1, order=1: needs" in printed
    assert "no question has such tags" in refusal("audit", file, "--examples=8", "--by=colour")


def test_score_shows_a_model_where_every_shortcut_is_wrong(tmp_path):
    draw = random.Random(0)
    records = []
    for number in range(240):
        choices = draw.sample([f"c{one}" for one in range(60)], 4)
        answer, other = draw.sample(choices, 2)
        named = other if number % 4 == 0 else answer
        records.append(
            {"context": f"{named} on {number}", "prompt": f"{answer[::-1].upper()}{number}?"}
            | {"choices": choices, "answer": answer}
        )
    file = write_records(tmp_path / "a.jsonl", records)
    shortcut, solver = 'q["context"].split()[0]', 'q["prompt"].split("C")[0][::-1].join("c ")[:-1]'
    for name, model, wanted in (("shortcut", shortcut, 0), ("solver", solver, 1)):
        printed = score(file, tmp_path / name, model).stdout
        left = estimate(tmp_path / name, "a", slice="shortcuts_fail")
        assert left["value"] == wanted
        assert 55 <= left["count"] <= 60  # a quick model may get a few more by luck
        assert f"every shortcut is wrong: it gets {100 * wanted}.0% of those" in printed
    assert results(tmp_path / "solver", metric="unparsed")[0]["value"] == "0"
