"""The task story_world, against a labeller that reads its text alone."""

import json
import re
import shlex
import sys

import pytest
from belief_labeller import events_in, label
from harness import (
    ROOT,
    RUN,
    TINY,
    audit,
    manifest,
    refusal,
    results,
    sample,
    sets,
    tomnn,
    write_records,
)

WORLD = '[task]\nplugin = "story_world"\n' + TINY[TINY.index("[model]") :]
SMALL = ("task.hard_questions=64", "task.test_stories=64")


@pytest.fixture
def world(tmp_path):
    return manifest(tmp_path, WORLD)


@pytest.mark.parametrize(
    ("rules", "settings"),
    [
        ({}, []),
        ({}, ["wording=varied", "rooms=1", "objects=3", "episodes=5", "speech_probability=0.9"]),
        ({"open_containers": True}, ["characters=3", "spy_probability=0.9", "lie_probability=1"]),
        ({"open_containers": True, "shallow_speech": True}, ["wording=hi_tom"]),
    ],
)
def test_an_independent_labeller_agrees_at_every_order(world, rules, settings):
    settings = [*settings, *(f"{rule}=true" for rule in rules), "train_orders=[0,1,2,3,4,6]"]
    rows = sample(world, "train", "--count=2400", *sets(*(f"task.{one}" for one in settings)))
    assert {row["tags"]["order"] for row in rows} == {0, 1, 2, 3, 4, 6}
    assert {row["tags"]["needs"] for row in rows} == {"none", "speech", "secrets", "both"}
    for row in rows:
        assert row["answer"] in row["choices"]
        assert label(row["context"], row["prompt"], **rules) == row["answer"], row


def test_no_shortcut_passes_a_hard_split_not_even_those_of_the_file_task(world, tmp_path):
    names = ["hard_k2", "hard_k3", "hard_k4"]
    own = audit(world, "--examples=1024")
    assert [name for name in own if "_k" in name] == [f"test_k{k}" for k in (1, 2, 3, 4)] + names
    rows = sample(world, "hard_k3")
    assert all(label(row["context"], row["prompt"]) == row["answer"] for row in rows)
    exported = audit(write_records(tmp_path / "hard.jsonl", rows))["hard"]
    assert {"bag_of_words", "any_in_story", "earliest_leaver"} <= set(exported["shortcuts"])
    for split in [*(own[name] for name in names), exported]:
        assert (split["read"], split["duplicates"], split["chance"]) == (1024, 0, 0.25)
        assert max(split["shortcuts"].values()) <= 0.35
        assert split["rivals"]["presence_only"] <= 0.35
    assert own["test_k3"]["shortcuts"]["earliest_leaver"] > 0.4


def plot_of(text):
    """The same for stories that differ only in their words."""
    events = [event for event in events_in(text) if event["kind"] != "idle"]
    numbers = {None: 0}
    for event in events:
        if event["kind"] == "leave":
            numbers.setdefault(event["who"], len(numbers))
    return tuple(
        (
            event["kind"],
            key,
            frozenset(
                numbers.setdefault(word, len(numbers))
                for word in (re.split(", | and ", event[key]) if event[key] else [])
            ),
        )
        for event in events
        for key in sorted(event.keys() - {"kind"})
    )


def test_no_seed_trains_on_a_plot_of_the_tests_even_in_a_tiny_world(world):
    tiny = sets("task.characters=2", "task.episodes=1", "task.questions_per_story=1")
    tiny += sets("task.speech_probability=0", "task.return_probability=0")
    trained, tested = (
        {plot_of(row["context"]) for row in sample(world, split, "--count=600", *tiny, *seed)}
        for split, seed in (("train", sets("seed=1")), ("test_k1", []))
    )
    assert 2 < len(tested) < len(trained) < 100
    assert not trained & tested


def test_names_and_combinations_can_be_held_out(world):
    def stories(split, hold_out):
        rows = sample(world, split, "--count=400", *sets(f"task.hold_out={hold_out}"))
        return [row["context"] for row in rows]

    def names(split):
        return {
            e["who"]
            for text in stories(split, "names")
            for e in events_in(text)
            if "move" in e.values()
        }

    def has_lie_and_secret(text):
        lines = text.split("\n")
        claims = [
            (at, claim)
            for at, line in enumerate(lines)
            if (claim := re.fullmatch(r"(\w+) told .* the (\w+) is in the (\w+)\.", line))
        ]
        return bool(re.search("secretly|distracted", text)) and any(
            said[3] != label("\n".join(lines[:at]), f"{said[1]} think the {said[2]} is?")
            for at, said in claims
            if f"The {said[2]} is" in text
        )

    assert not names("train") & names("test_k2")
    assert all(map(has_lie_and_secret, stories("test_k2", "combinations")))
    assert not any(map(has_lie_and_secret, stories("train", "combinations")))


def test_the_labeller_passes_every_pair_and_no_shortcut_does(world, tmp_path):
    code = f"""
import json, sys
sys.path.insert(0, {str(ROOT / "tests")!r})
from belief_labeller import label
for q in map(json.loads, filter(str.strip, sys.stdin)):
    print(json.dumps({{"id": q["id"], "answer": label(q["context"], q["prompt"])}}), flush=True)
"""
    command = ["--command", shlex.join([sys.executable, "-Bc", code]), "--out", tmp_path / "out"]
    pairs = sets("evaluators=[{plugin='minimal_pairs', pairs=48}]", "evaluation.splits=['test_k3']")
    tomnn("score", world, *command, *pairs, *sets("name=labeller"))
    scores = {
        (row["slice"].removeprefix("pair="), row["metric"]): float(row["value"])
        for row in results(tmp_path / "out")
    }
    for kind in ("renaming", "move", "secret", "claim"):
        assert scores[kind, "both_correct"] == 1
        assert scores[kind, "same_answer"] == (kind == "renaming")
        assert scores[kind, "best_shortcut"] < 0.9


def test_a_model_trains_on_it_and_is_probed_and_knows_every_word(world, tmp_path):
    evaluators = "evaluators=[{plugin='accuracy'}, {plugin='probe', scenes=32}]"
    more = sets(*SMALL, evaluators, "task.test_orders=[2]", "task.wording=varied")
    tomnn("run", world, "--out", tmp_path / "out", *more)
    probed = {row["slice"] for row in results(tmp_path / "out", evaluator="probe")}
    assert all(any(name in one for one in probed) for name in ("belief", "reality", "false_belief"))
    stored = json.loads((tmp_path / "out" / RUN / "results.json").read_text())
    assert not any("never seen" in warning for warning in stored["warnings"])
    other = ["evaluate", tmp_path / "out" / RUN, *sets("task.hold_out=combinations")]
    assert "trained on stories with both a lie and a secret" in refusal(*other)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["train_orders=[]"], "at least one order"),
        (["test_orders=[2,2]"], "an order twice"),
        (["rooms=12"], "needs 48 words"),
        (["hold_out=combinations", "lie_probability=0"], "needs lies and secrets"),
        (
            ["episodes=1"]
            + [f"{event}_probability=0" for event in ("return", "speech", "spy", "distraction")],
            "cannot give a hard_k2: the shortcut",
        ),
    ],
)
def test_a_world_that_cannot_keep_its_promises_is_refused(world, tmp_path, settings, message):
    more = sets(*SMALL, *(f"task.{one}" for one in settings))
    assert message in refusal("run", world, "--out", tmp_path / "out", *more)
    assert not list(tmp_path.glob("out/runs/*/checkpoint"))
