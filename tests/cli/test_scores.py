"""What a score is of, what stands beside it, and how sure it is."""

import json
import math
import random
from collections import Counter

import pytest
from harness import (
    BROKEN,
    CASES,
    FILE_TASK,
    HI_TOM,
    QUICKSTART,
    RUN,
    accuracy,
    audit,
    compare,
    errands,
    estimate,
    manifest,
    needs_hi_tom,
    predictions,
    refusal,
    results,
    run_on,
    sample,
    score_first_choice,
    sets,
    tomnn,
    write_records,
)

DEEP = sets(
    "task.characters=6", "task.interactions=9", "task.deep_questions=60", "task.test_orders=[2,3,4]"
)
RECALL = FILE_TASK.replace('"file"', '"recall"\npairs = 5\ntest_pairs = [5]')


def test_choices_that_the_model_cannot_name_never_win_it_a_question(tmp_path):
    folder = CASES / "unknown_choices_inflate"
    new = sets(f"task.test={folder}/new.jsonl")
    untrained = ["run", folder / "manifest.toml", *sets("train.steps=0")]
    printed = tomnn(*untrained, "--out", tmp_path / "out", *new)
    assert "23 of 24 questions have a choice that the model cannot name" in printed.stderr
    assert "There is no score" in printed.stdout
    assert not results(tmp_path / "out", split="new")
    tomnn(*untrained, "--out", tmp_path / "trained")
    assert "nothing left to be tested on" in refusal("evaluate", tmp_path / "trained" / RUN, *new)


def test_a_question_with_an_unknown_wrong_choice_is_left_out_for_model_rules_and_chance(tmp_path):
    test = errands(range(30, 50))
    for row in test[::2]:  # on these, the rule last_in_story is wrong
        row.update(context=row["context"] + " urn", choices=[*row["choices"], "urn"])
    test[1] |= {"answer": "vat", "choices": ["tin", "cup", "vat"]}
    printed = run_on(tmp_path, train=errands(range(30)), test=test).stdout
    assert "Left out: 10 questions of test, since their choices allow no fair score" in printed
    for metric, value in (("chance", 1 / 3), ("best_shortcut", 0.9)):
        found = estimate(tmp_path / "out", "test", metric)
        assert (found["value"], found["count"]) == (pytest.approx(value), 10)
    # A right answer that the model cannot name is its own failure.
    unnamed, *_ = predictions(tmp_path / "out" / RUN, "test")
    assert (unnamed["answer"], unnamed["correct"]) == ("vat", False)


def test_chance_is_over_the_different_choices_and_a_few_stray_answers_are_left_out(tmp_path):
    test = [
        row | {"choices": [row["answer"]] * 3 + row["choices"]} for row in errands(range(30, 40))
    ]
    test[0]["choices"] = [place for place in ("tin", "cup", "jug") if place != test[0]["answer"]]
    said = run_on(tmp_path, train=errands(range(30)), test=test).stderr
    assert "test: 1 of 10 answers are not among their choices" in said
    assert estimate(tmp_path / "out", "test", "chance")["value"] == pytest.approx(1 / 3)
    assert estimate(tmp_path / "out", "test")["count"] == 9


def random_task(chance):
    """Answers are drawn evenly from the different choices, whatever else is odd about the file."""
    known = [f"place{number}" for number in range(chance.randint(3, 8))]
    unknown_share, repeat_share = (chance.choice([0, 0.3, 0.7]) for _ in range(2))
    offered = chance.random() < 0.8

    def record(pool, strange):
        choices = chance.sample(pool, chance.randint(2, len(pool))) if offered else list(pool)
        answer = chance.choice(choices)
        if strange and chance.random() < unknown_share:
            choices = [
                answer if choice == answer else f"odd{at}" for at, choice in enumerate(choices)
            ]
        if strange and chance.random() < repeat_share:
            choices += [answer] * chance.randint(1, 4)
        words = chance.choices(["a", "b", "c", "d", *pool, *["zebra"] * strange], k=12)
        row = {"context": " ".join(words), "prompt": "where", "answer": answer}
        return row | ({"choices": chance.sample(choices, len(choices))} if offered else {})

    train = [record(known, False) for _ in range(60)]
    test = [record(known, True) for _ in range(240)]
    order = chance.choice(["as drawn", "sorted", "periodic"])
    turns = Counter()
    if order == "sorted":
        test.sort(key=lambda row: row["answer"])
    if order == "periodic":
        test.sort(
            key=lambda row: (turns.update([row["answer"]]) or turns[row["answer"]], row["answer"])
        )
    if chance.random() < 0.3:
        test = test[::12] * 12
    return train, test, chance.choice([0, 240 // len(known), 60, 120])


def test_no_untrained_model_beats_chance_more_often_than_its_interval_allows(tmp_path):
    tasks = 120
    axis = {"task.train": [], "task.test": [], "evaluation.questions": [], "seed": []}
    unfair = 0
    for seed in range(tasks):
        train, test, scored = random_task(random.Random(seed))
        unfair += all("odd" in str(row) for row in test)
        axis["task.train"].append(str(write_records(tmp_path / f"{seed}/train.jsonl", train)))
        axis["task.test"].append([str(write_records(tmp_path / f"{seed}/test.jsonl", test))])
        axis["evaluation.questions"].append(scored)
        axis["seed"].append(seed)
    sweep = "".join(f'"{key}" = {json.dumps(values)}\n' for key, values in axis.items())
    file = manifest(tmp_path, f"{FILE_TASK}[[sweep]]\n{sweep}")
    tomnn("run", file, "--out", tmp_path / "out", *sets("train.steps=0"))
    scores, chances = (
        results(tmp_path / "out", split="test", slice="all", metric=metric)
        for metric in ("accuracy", "chance")
    )
    assert len(scores) == tasks - unfair
    above = sum(
        float(score["low"]) > float(chance["value"])
        for score, chance in zip(scores, chances, strict=True)
    )
    # A 95% interval lies above the truth one time in 40. This is three deviations more.
    assert above <= tasks * 0.025 + 3 * math.sqrt(tasks * 0.025 * 0.975)
    assert sum(float(score["value"]) > 0.15 for score in scores) > tasks / 3


def test_a_sample_of_a_periodic_file_holds_every_kind(tmp_path):
    tomnn("run", CASES / "sampling_stride/manifest.toml", "--out", tmp_path)
    for kind in ("reality", "false_belief"):
        assert 14 <= estimate(tmp_path, "test", slice=f"kind={kind}")["count"] <= 26


@pytest.mark.parametrize(
    "order", [lambda at: at % 6, lambda at: at // 1000], ids=["periodic", "sorted"]
)
def test_samples_of_any_size_and_command_are_representative(tmp_path, order):
    # Only kind 0 offers a choice, so a sample of it alone or without it shows in every figure.
    rows = [
        row
        | {"tags": {"kind": order(at)}}
        | ({} if order(at) == 0 else {"choices": [row["answer"]]})
        for at, row in enumerate(errands(range(6000)))
    ]
    sizes = ["evaluation.questions=999", "train.validation_questions=1000", "train.steps=0"]
    run_on(tmp_path, *sizes, train=errands(range(6000, 6030)), validation=rows, test=rows)
    run = tmp_path / "out" / RUN
    kinds = Counter(row["tags"]["kind"] for row in predictions(run, "test"))
    assert all(125 < kinds[kind] < 210 for kind in range(6))
    validation = json.loads((run / "results.json").read_text())["training"]["validation_accuracy"]
    assert 0.8 < validation < 0.97
    assert audit(run / "resolved.toml", "--examples=1000")["test"]["chance"] == pytest.approx(
        8 / 9, abs=0.03
    )


@pytest.mark.parametrize("count", [1, 7, 32])
@pytest.mark.parametrize("task", ["sally_anne", "recall", "file"])
def test_sample_gives_the_questions_that_a_run_is_scored_on(tmp_path, task, count):
    file, split = {
        "sally_anne": (manifest(tmp_path), "test_k2"),
        "recall": (manifest(tmp_path, RECALL, "recall.toml"), "test_p5"),
        "file": (CASES / "sampling_stride/manifest.toml", "test"),
    }[task]
    tomnn("run", file, "--out", tmp_path / "out", *sets(f"evaluation.questions={count}"))
    sampled, scored = (
        [(row["id"], row["index"], row["prompt"], row["answer"]) for row in rows]
        for rows in (
            sample(file, split, f"--count={count}"),
            predictions(tmp_path / "out" / RUN, split),
        )
    )
    assert sampled == scored
    assert 0 < len(sampled) <= count


def test_repeating_the_stories_does_not_narrow_the_interval(tmp_path):
    file = CASES / "intervals_ignore_shared_stories/manifest.toml"
    (tmp_path / "other.txt").write_text((file.parent / "once.txt").read_text().replace(".", ". ."))
    other = sets("train.steps=0", f"task.train={tmp_path}/other.txt")
    tomnn("run", file, "--out", tmp_path, *other)
    once, ten_times = (estimate(tmp_path, split) for split in ("once", "ten_times"))
    assert (once["count"], ten_times["count"]) == (4, 40)
    assert (ten_times["low"], ten_times["high"]) == pytest.approx(
        (once["low"], once["high"]), abs=0.03
    )


def test_questions_on_one_babi_story_are_one_cluster(tmp_path):
    story = "1 {0} left.\n2 Where?\tout\n3 {0} came back.\n4 Where?\tin\n"
    path = tmp_path / "a.txt"
    path.write_text(story.format("Ann") + story.format("Bo"))
    score_first_choice(manifest(tmp_path, FILE_TASK), tmp_path / "out", f"task.test={path}")
    a, b, c, d = (row["cluster"] for row in predictions(tmp_path / "out" / RUN, "a"))
    assert a == b != c == d


@needs_hi_tom
def test_hi_toms_clusters_are_its_stories(tmp_path):
    settings = [f"task.test={HI_TOM}", "evaluation.questions=0"]
    score_first_choice(manifest(tmp_path, FILE_TASK), tmp_path / "out", *settings)
    stories = [row["context"] for row in sample(tmp_path / "out" / RUN / "resolved.toml", "sample")]
    clusters = [row["cluster"] for row in predictions(tmp_path / "out" / RUN, "sample")]
    assert (
        len(set(zip(stories, clusters, strict=True)))
        == len(set(stories))
        == len(set(clusters))
        < 204
    )


def test_a_file_task_has_rules_of_its_own(tmp_path):
    file = CASES / "babi_chance_and_shortcuts/manifest.toml"
    expected = {
        "last_in_story": 1,
        "any_in_story": 0.5,
        "first_in_story": 0,
        "most_frequent_in_story": 0,
    }
    assert expected.items() <= audit(file)["stories"]["shortcuts"].items()
    printed = score_first_choice(file, tmp_path, 'evaluators=["accuracy", "shortcuts"]')
    assert "last_in_story 100.0" in printed.stdout
    for rule, score in expected.items():
        assert (
            estimate(tmp_path, "stories", "rule_accuracy", slice=f"rule={rule}")["value"] == score
        )


def test_one_cluster_gives_no_interval(tmp_path):
    printed = tomnn(
        "run", manifest(tmp_path), "--out", tmp_path / "out", *sets("task.held_out_structures=1")
    )
    assert "one cluster" in printed.stdout
    assert math.isnan(estimate(tmp_path / "out", "test_k2")["low"])


@pytest.fixture(scope="module")
def two_by_two(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two_by_two")
    settings = sets(
        'sweep=[{"model.width"=[16,32]}, {seed=[0,1]}]',
        'evaluators=["accuracy", "faulty_evaluator"]',
        f"plugin_path=['{BROKEN}']",
    )
    tomnn("run", manifest(folder), "--out", folder / "out", *settings)
    return folder / "out"


def test_a_shares_interval_stays_within_its_bounds_and_says_what_it_is_over(two_by_two):
    over_seeds = compare(two_by_two)
    assert all(0 <= float(row["low"]) <= float(row["high"]) <= 1 for row in over_seeds)
    assert any(row["low"] == "0" or row["high"] == "1" for row in over_seeds)
    assert {row["interval_over"] for row in over_seeds} == {"seeds"}
    one_seed = next((two_by_two / "runs").iterdir())
    assert {row["interval_over"] for row in compare(one_seed)} == {"questions"}


def test_a_metric_that_is_no_share_is_shown_in_its_own_unit(two_by_two):
    (row, *_) = compare(two_by_two, "--metric=length")
    assert float(row["value"]) > 10
    printed = tomnn("compare", two_by_two, "--metric=length").stdout
    assert f" {float(row['value']):.3f}" in printed
    assert "percent" not in printed
    assert "in percent" in tomnn("compare", two_by_two, "--metric=right").stdout


@pytest.mark.parametrize(
    ("metric", "part"), [("accuracy", "structure=113"), ("vocabulary_accuracy", "all")]
)
def test_paired_differences_honour_the_metric_and_the_slice(two_by_two, metric, part):
    rows = compare(two_by_two, "--paired", f"--metric={metric}", f"--slice={part}")
    rows = [row for row in rows if row["seed"] != "all"]
    assert rows
    for row in rows:
        wide, narrow = (
            estimate(
                two_by_two,
                row["split"],
                metric,
                slice=part,
                seed=row["seed"],
                **{"model.width": width},
            )
            for width in ("32", "16")
        )
        assert float(row["difference"]) == pytest.approx(wide["value"] - narrow["value"])
        assert int(row["questions"]) == wide["count"]
    assert "leave out --paired" in refusal("compare", two_by_two, "--paired", "--metric=length")


@pytest.mark.parametrize("split", ["validation", "test_p5"])
def test_recall_asks_for_each_pair_alike_and_answers_with_its_value(tmp_path, split):
    rows = sample(manifest(tmp_path, RECALL), split, "--count=8000")
    asked = Counter()
    for row in rows:
        words = [word.strip(",.") for word in row["context"].split()]
        keys, values = words[::2], words[1::2]
        (key,) = set(row["prompt"].split()) & set(keys)
        assert row["answer"] == values[keys.index(key)]
        asked[keys.index(key)] += 1
    assert [asked[place] / len(rows) for place in range(5)] == pytest.approx([0.2] * 5, abs=0.015)


def test_a_deep_split_is_headed_by_its_worst_share_and_rivals_are_no_shortcuts(tmp_path):
    out = tmp_path / "out"
    settings = sets(
        "evaluation.questions=0",
        'evaluation.splits=["deep_k3", "deep_k4"]',
        'evaluators=["accuracy", "shortcuts"]',
    )
    printed = tomnn("run", manifest(tmp_path), "--out", out, *DEEP, *settings).stdout
    shares = [
        row
        for row in results(out, split="deep_k4", metric="accuracy")
        if "against=" in row["slice"]
    ]
    assert [row["count"] for row in shares] == ["10"] * 6
    worst = min(float(row["value"]) for row in shares)
    assert worst < accuracy(out, "deep_k4")
    (line,) = (line for line in printed.splitlines() if line.startswith("deep_k4"))
    assert line.split()[1:3] == ["60", f"{100 * worst:.1f}"]
    assert [float(row["value"]) for row in compare(out) if row["split"] == "deep_k4"] == [worst]
    for kind, best in (("rule", "best_shortcut"), ("rival", "best_rival")):
        scores = [
            float(row["value"]) for row in results(out, split="deep_k4", metric=f"{kind}_accuracy")
        ]
        assert estimate(out, "deep_k4", best)["value"] == max(scores)


def test_samples_name_the_rivals_from_order_3_to_order_8():
    assert "rivals" not in sample(QUICKSTART, "test_k2", "--count=1")[0]
    eight = sets("task.characters=8", "task.interactions=12", "task.test_orders=[8]")
    for row in sample(QUICKSTART, "deep_k8", *DEEP, *eight):
        assert len(row["rivals"]) == 6
        assert row["rivals"][row["tags"]["against"]] != row["answer"]
        assert not row["rivals"].keys() & row["baselines"].keys()


def test_a_setting_with_too_few_deep_questions_says_so():
    message = refusal("plan", QUICKSTART, *sets("task.deep_questions=60", "task.test_orders=[4]"))
    assert "this setting has too few" in message
    assert "deep_k4" in message
