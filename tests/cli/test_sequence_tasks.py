"""The field's tasks, each against a labeller that reads only the text."""

import itertools
import re
from collections import Counter

import pytest
from harness import TINY, estimate, manifest, refusal, sample, sets, tomnn

MODEL = TINY[TINY.index("[model]") :]


def sequences(folder, task, split, questions=600):
    """Of each: its tokens up to the last target, and its targets by position."""
    rows = sample(manifest(folder, f"task = {{ {task} }}"), split, f"--count={questions}")
    assert {row["prompt"] for row in rows} == {""}
    assert all(row["answer"] in (row["choices"] or [row["answer"]]) for row in rows)
    found = []
    for row in rows:
        tokens = row["context"].split()
        if not found or found[-1][0] != tokens[: len(found[-1][0])] or found[-1][0] == tokens:
            found.append(([], {}))
        found[-1][0][:] = tokens
        found[-1][1][len(tokens) - 1] = row["answer"]
    assert len(found) >= 4
    return found


@pytest.mark.parametrize(("split", "pairs"), [("train", 5), ("test", 5), ("test_x2", 10)])
def test_mqar_asks_each_key_once_and_never_shows_the_value_again(tmp_path, split, pairs):
    task = "plugin='mqar', vocabulary=50, length=24, pairs=5"
    for tokens, targets in sequences(tmp_path, task, split):
        table = dict(zip(tokens[: 2 * pairs : 2], tokens[1 : 2 * pairs : 2], strict=True))
        assert len(table) == len(set(table.values())) == pairs
        assert all(1 <= int(key) < 25 <= int(value) < 50 for key, value in table.items())
        asked = {at: key for at, key in enumerate(tokens) if at >= 2 * pairs and key != "0"}
        assert sorted(asked.values()) == sorted(table)
        assert targets == {at: table[key] for at, key in asked.items()}
        assert all(at % 2 == 0 and at < 24 * pairs / 5 for at in asked)


def test_mqar_draws_slots_by_the_power_law_and_can_fill_with_any_token(tmp_path):
    task = "plugin='mqar', vocabulary=8192, length=14, pairs=1, filler='random'"
    drawn = sequences(tmp_path, task, "train", 4000)
    slots = Counter(len(tokens) // 2 for tokens, _ in drawn)
    weights = {slot: slot**-0.99 for slot in range(1, 7)}
    for slot, weight in weights.items():
        assert slots[slot] / 4000 == pytest.approx(weight / sum(weights.values()), abs=0.025)
    filler = [int(token) for tokens, _ in drawn for token in tokens[2:-1]]
    assert min(filler) < 50
    assert max(filler) > 8140


def compose(left, right, group):
    """A permutation lists where each point goes."""
    parts = zip(left.split("_"), right.split("_"), group.split("x"), strict=True)
    return "_".join(
        str((int(one) + int(other)) % int(factor[1:]))
        if factor[0] == "Z"
        else one.translate(str.maketrans("123456"[: len(other)], other))
        for one, other, factor in parts
    )


@pytest.mark.parametrize(
    ("group", "size"), [("S3", 6), ("S5", 120), ("A5", 60), ("Z60", 60), ("A4xZ5", 60)]
)
def test_a_groups_target_is_the_running_product(tmp_path, group, size):
    drawn = sequences(tmp_path, f"plugin='group', group='{group}'", "test_l128", 2048)
    for tokens, targets in drawn:
        products = itertools.accumulate(tokens, lambda left, right: compose(left, right, group))
        assert targets == dict(enumerate(products))
        assert len(tokens) == 128
    elements = {token for tokens, _ in drawn for token in tokens}
    assert len(elements) == size
    assert {answer for _, targets in drawn for answer in targets.values()} == elements


def after_hops(text, hops):
    """The last letter of what is left, once each hop has cut the text short."""
    for _ in range(hops):
        earlier = text.rfind(text[-1], 0, -1)
        if earlier < 0:
            return "null"
        text = text[: earlier + 2]
    return text[-1]


@pytest.mark.parametrize(("split", "counts"), [("train", range(7)), ("test_h4", [4])])
def test_hops_end_where_a_search_of_the_text_does(tmp_path, split, counts):
    drawn = sequences(
        tmp_path, "plugin='hops', length=30, train_hops=6, test_hops=[4]", split, 1800
    )
    assert {int(tokens[0]) for tokens, _ in drawn} == set(counts)
    for (hops, *letters), targets in drawn:
        text = "".join(letters)
        assert re.fullmatch("[a-d]{30}", text)
        assert not re.search(r"(.)\1", text)
        assert targets == {at: after_hops(text[:at], int(hops)) for at in range(1, 31)}


@pytest.mark.parametrize(("split", "lengths"), [("train", range(20, 51)), ("test_l100", [100])])
def test_a_copy_is_due_from_the_separator_to_the_end_mark(tmp_path, split, lengths):
    found = set()
    for tokens, targets in sequences(
        tmp_path, "plugin='copy'", split, 8000 if split == "train" else 500
    ):
        string = re.fullmatch(r"\$([a-z]+)\|\1", "".join(tokens))[1]
        assert targets == dict(enumerate(string + ".", len(string) + 1))
        found.add(len(string))
    assert found == set(lengths)


def test_a_written_copy_is_one_question_on_the_same_string(tmp_path):
    drawn = sequences(tmp_path, "plugin='copy', examples=5", "train")
    strings = ["".join(tokens) for tokens, _ in drawn]
    rows = sample(
        tmp_path / "tiny.toml", "train", "--count=5", *sets("vocabulary.answers=sequence")
    )
    assert ["".join(f"{row['context']}|{row['answer']}".split()) for row in rows] == strings


def due_values(tokens, keys, values):
    """Each value of a key that has been seen, at the token before it."""
    text = "".join("k" if int(t) in keys else "v" if int(t) in values else "-" for t in tokens)
    table, due, sizes = {}, {}, set()
    for pair in re.finditer("(k+)(v*)", text):
        key, value = (tuple(tokens[slice(*pair.span(part))]) for part in (1, 2))
        assert len(set(key)) == len(key)
        assert len(set(value)) == len(value)
        sizes.add((len(key), len(table.get(key, value))))
        if key in table:
            assert value == table[key][: len(value) if pair.end() == len(text) else None]
            due |= dict(enumerate(table[key], pair.end(1) - 1))
        table.setdefault(key, value)
    return due, sizes


@pytest.mark.parametrize(
    ("kind", "keys", "values", "sizes", "others"),
    [
        ("recall", range(8), range(8, 16), {(1, 1)}, (0, 0)),
        ("noisy_recall", range(8), range(8, 16), {(1, 1)}, (0.16, 0.23)),
        ("fuzzy_recall", range(7), range(7, 15), {(3, 1), (3, 2), (3, 3)}, (0.01, 0.06)),
    ],
)
def test_mads_recall_is_scored_on_seen_keys_and_trained_on_every_token(
    tmp_path, kind, keys, values, sizes, others
):
    task = f"plugin='mad', kind='{kind}'"
    drawn, found = sequences(tmp_path, task, "test", 1200), set()
    for tokens, targets in drawn:
        due, own = due_values(tokens, keys, values)
        assert targets == due
        assert len(tokens) == (128 if kind == "fuzzy_recall" else 127)
        found |= own
    assert found == sizes
    neither = [int(token) >= values.stop for tokens, _ in drawn for token in tokens]
    assert others[0] <= sum(neither) / len(neither) <= others[1]
    for tokens, targets in sequences(tmp_path, task, "train"):
        assert [targets[at] for at in range(len(tokens))][:-1] == tokens[1:]


def test_mads_selective_copy_gives_the_scattered_tokens_in_order(tmp_path):
    for tokens, targets in sequences(tmp_path, "plugin='mad', kind='selective_copy'", "test"):
        assert tokens[239:] == ["15"] + 16 * ["14"]
        scattered = [token for token in tokens[:239] if token != "14"]
        assert targets == dict(enumerate(scattered, 240))


def test_mads_memorization_has_one_map_which_no_input_shows(tmp_path):
    table = {}
    for split in ("train", "test_x2"):
        for tokens, targets in sequences(
            tmp_path, "plugin='mad', kind='memorization'", split, 1600
        ):
            assert set(tokens[1::2]) == {"255"}
            assert list(targets) == list(range(1, 32 if split == "train" else 64, 2))
            for at, value in targets.items():
                assert table.setdefault(int(tokens[at - 1]), int(value)) == int(value)
    assert set(table) == set(range(127))
    assert len(set(table.values()) & set(range(127, 255))) == 127


@pytest.mark.parametrize(
    "task",
    [
        "plugin='group', train_length=3",
        "plugin='copy', letters=3, shortest=3, train_length=4",
        "plugin='mad', kind='memorization', vocabulary=12, length=6",
    ],
)
def test_training_validation_and_tests_share_no_sequence_under_any_seeds(tmp_path, task):
    test = "test" if "mad" in task else "test_l3"
    lengths = [] if "mad" in task else sets("task.test_lengths=[3]")
    texts = []
    for seed, split in enumerate(("train", "validation", test)):
        file = manifest(tmp_path, f"seed = {seed}\ntask = {{ {task} }}")
        rows = sample(file, split, "--count=900", *lengths)
        ends = [row for row in rows if row["tags"]["position"] == row["tags"]["length"] - 1]
        texts.append({row["context"] for row in ends})
    assert all(texts)
    assert len(set.union(*texts)) == sum(map(len, texts))


@pytest.mark.parametrize(
    ("task", "words"),
    [
        ("plugin='mqar', length=63", "must be even"),
        ("plugin='mqar', pairs=17", "at least 68"),
        ("plugin='mqar', vocabulary=8", "4 pairs need at least 10"),
        ("plugin='mqar', length=9000", "task.test_scales"),
        ("plugin='group', group='S9'", "S2 to S6"),
        ("plugin='group', group='S3x'", "S2 to S6"),
        ("plugin='group', group='S5xS5'", "1024 elements"),
        ("plugin='group', group='Z2', train_length=1", "too few different sequences"),
        ("plugin='hops', train_hops=4", "has 8, whose token training never shows"),
        ("plugin='copy', train_length=10", "task.shortest"),
        ("plugin='copy', test_lengths=[9, 9]", "twice"),
        ("plugin='mad', kind='noisy_recall', vocabulary=16", "at least 20"),
        ("plugin='mad', kind='selective_copy', length=32", "at least 33"),
    ],
)
def test_settings_that_do_not_fit_are_refused(tmp_path, task, words):
    assert words in refusal("plan", manifest(tmp_path, f"task = {{ {task} }}\n{MODEL}"))


def test_each_task_trains_and_is_scored_beside_its_shortcuts(tmp_path):
    shortcuts = {
        "mqar": ("plugin='mqar', vocabulary=99", "test", 0.25, 0.4),
        "group": ("plugin='group'", "test_l128", 0.3, 0.4),
        "hops": ("plugin='hops', test_hops=[1]", "test_h1", 0.3, 0.6),
        "copy": ("plugin='copy'", "test_l50", 0.35, 0.55),
        "mad": ("plugin='mad', kind='fuzzy_recall', length=40, examples=99", "test", 0.1, 0.25),
    }
    variants = "".join(f"{name}.task = {{ {task} }}\n" for name, (task, *_) in shortcuts.items())
    file = manifest(tmp_path, f"{MODEL}\n[variants]\n{variants}")
    ran = tomnn("run", file, "--out", tmp_path / "out", *sets("evaluation.questions=1024"))
    assert "warning" not in ran.stderr
    for name, (_, split, low, high) in shortcuts.items():
        assert (
            low < estimate(tmp_path / "out", split, "best_shortcut", variant=name)["value"] < high
        )
