"""The scorer of Hugging Face models reads a story once, where the model allows it."""

import random

import pytest
import torch
import transformers

from tomnn.hugging_face.scorer import Scorer

SHAPE = {"vocab_size": 8, "hidden_size": 16, "num_hidden_layers": 2, "initializer_range": 0.3}
HEADS = {"num_attention_heads": 2, "num_key_value_heads": 2, "intermediate_size": 16}


@pytest.mark.parametrize(
    ("kind", "changes", "largest"),
    [
        ("llama", HEADS | {"max_position_embeddings": 512}, 512),
        ("gpt2", {"n_head": 2, "n_positions": 64}, 64),
        ("mistral", HEADS | {"sliding_window": 24}, 24),
        ("bloom", {"n_head": 2}, 0),
        ("mamba", {}, 0),
    ],
)
def test_trees_give_what_single_rows_do(kind, changes, largest):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SHAPE, **changes)
    scorer = Scorer.__new__(Scorer)  # it gets tokens, and needs no tokeniser
    scorer.model = transformers.AutoModelForCausalLM.from_config(config).eval()
    scorer.speller = type("Plain", (), {"has_encoder": False})
    draw = random.Random(0)

    def text(least, most):
        return tuple(draw.choices(range(8), k=draw.randint(least, most)))

    wanted = {}
    for story in [text(1, 40) for _ in range(8)]:
        for prompt in [story + text(0, 4) for _ in range(4)]:
            for ending in [text(1, 3) for _ in range(3)]:
                wanted.setdefault(((), prompt + ending[:-1]), set()).add(ending)

    with torch.no_grad():
        assert scorer.largest_tree == largest
        read = []
        words = scorer.model.get_input_embeddings()
        hook = words.register_forward_pre_hook(lambda _, given: read.append(given[0].numel()))
        found = scorer.read(wanted)
        hook.remove()
        for (row, ending), (total, bests) in found.items():
            logs = scorer.model(torch.tensor([row[1]])).logits[0, -len(ending) :].log_softmax(-1)
            assert total == pytest.approx(logs[range(len(ending)), ending].sum().item(), abs=1e-4)
            assert bests == tuple(logs.argmax(-1).tolist())
    assert len(found) == sum(map(len, wanted.values()))
    if largest >= 64:
        assert 3 * sum(read) < sum(len(row) for _, row in wanted)
