"""A fresh model of any causal architecture, from the sizes that all models share."""

import difflib
import inspect
from collections.abc import Iterable, Mapping

import torch
import transformers
from huggingface_hub.errors import StrictDataclassError
from transformers import CONFIG_MAPPING, PretrainedConfig
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from tomnn.host.errors import Rejected

# What the architectures call each size. A config gets all the names that it has.
NAMES = {
    "width": "hidden_size d_model n_embd embed_dim embedding_size embedding_dim emb_dim "
    "word_embed_proj_dim",
    "layers": "num_hidden_layers n_layer n_layers num_layers decoder_layers num_blocks "
    "num_decoder_layers encoder_layers",
    "heads": "num_attention_heads num_key_value_heads n_head n_heads num_heads attention_heads "
    "decoder_attention_heads num_decoder_attention_heads",
    "feed_forward": "intermediate_size n_inner ffn_dim decoder_ffn_dim dff d_inner ffn_hidden_size "
    "moe_intermediate_size shared_expert_intermediate_size shared_intermediate_size",
    "head_width": "head_dim",
    "positions": "max_position_embeddings n_positions max_seq_len context_length "
    "max_target_positions",
    "vocabulary_size": "vocab_size vocab_size_per_layer_input",
}
FIXED = {"pad_token_id": 0, "is_decoder": True, "causal": True}
MARKS = ("bos_token_id", "eos_token_id")  # of a tokeniser that a fresh model does not have


def fitted(model_type: str, width: int, layers: int, heads: int) -> Mapping[str, object]:
    """Keys whose defaults only suit an architecture's published size, or are missing."""
    in_turn = [layer % 2 for layer in range(layers)]
    hybrid = {"layers_block_type": [("linear_attention", "hybrid")[turn] for turn in in_turn]}
    rotary = {"rotary_dim": width // heads // 4 * 2}
    per_layer = {"num_kv_shared_layers": 0, "hidden_size_per_layer_input": width}
    known: dict[str, Mapping[str, object]] = {
        "codegen": rotary,
        "deepseek_v2": {"num_experts_per_tok": 6},
        "dots1": {"n_routed_experts": 128, "n_shared_experts": 2, "num_experts_per_tok": 6},
        "gemma3n_text": per_layer | {"activation_sparsity_pattern": [0.0] * layers},
        "gemma4_text": per_layer,
        "gpt_neo": {"attention_types": [[[("global", "local")[turn] for turn in in_turn], 1]]},
        "gptj": rotary,
        "lfm2_moe": {"layer_types": [("conv", "full_attention")[turn] for turn in in_turn]},
        "mamba2": {"head_dim": 2 * width // heads, "n_groups": 1, "chunk_size": 32},
        "xmod": {"default_language": "en_XX"},
        "zamba": hybrid,
        "zamba2": hybrid,
    }
    return known.get(model_type, {})


def nearest(name: str, known: Iterable[str]) -> str:
    return difflib.get_close_matches(name, list(known), 1, 0)[0]


def keys_of(kind: type) -> set[str]:
    """The arguments that a config class declares, with those of its bases."""
    classes = [base for base in kind.__mro__ if issubclass(base, PretrainedConfig)]
    return {name for base in classes for name in inspect.signature(base).parameters} - {"kwargs"}


def checked(config: PretrainedConfig, changes: Mapping[str, object]) -> dict[str, object]:
    """transformers would pass over a misspelt key, and refuse 1 where it has 1.0."""
    known = keys_of(type(config)) | set(config.to_dict()) | set(config.attribute_map)
    for key in changes.keys() - known - {"attn_implementation", "experts_implementation"}:
        raise Rejected(
            "config",
            f"has {key}, which {type(config).__name__} lacks; did you mean {nearest(key, known)}?",
        )
    floats = {key for key in changes if type(getattr(config, key, None)) is float}
    return {
        key: float(value) if key in floats and type(value) is int else value
        for key, value in changes.items()
    }


def fresh_config(
    architecture: str, sizes: Mapping[str, int], changes: Mapping[str, object]
) -> tuple[PretrainedConfig, list[str]]:
    """With the names of the sizes that the architecture has no use for."""
    if architecture not in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        guess = nearest(architecture.lower(), MODEL_FOR_CAUSAL_LM_MAPPING_NAMES)
        raise Rejected(
            "architecture", f'is no causal architecture of transformers; did you mean "{guess}"?'
        )
    kind = CONFIG_MAPPING[architecture]
    kind = kind.sub_configs.get("text_config", kind)  # without any eyes and ears
    if not issubclass(kind, PretrainedConfig):
        kind = type(CONFIG_MAPPING[architecture]().get_text_config())
    known, usual = keys_of(kind), kind()
    changes = checked(usual, changes)
    if "vocab_size" in changes:
        raise Rejected("config", "has vocab_size, which is the task's; set vocabulary.size")
    width, layers, heads = sizes["width"], sizes["layers"], sizes["heads"]
    sizes = {**sizes, "head_width": width // heads}
    found = {size: known.intersection(names.split()) for size, names in NAMES.items()}
    values: dict[str, object] = {key: value for key, value in FIXED.items() if key in known}
    values |= {key: 0 for key in MARKS if getattr(usual, key, None) is not None}
    values |= {key: sizes[size] for size, keys in found.items() for key in keys}
    values |= fitted(kind.model_type, width, layers, heads)
    values |= {kind.attribute_map.get(key, key): value for key, value in changes.items()}
    try:
        return kind(**values), [size for size, keys in found.items() if not keys]
    except (StrictDataclassError, ValueError, TypeError) as error:
        problem = " ".join(str(error).split())
        raise Rejected(
            "architecture", f"refuses its config; change the sizes or model.config. {problem}"
        ) from None


def fresh_model(architecture: str, config: PretrainedConfig) -> transformers.PreTrainedModel:
    if config.model_type in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32)
    # Only the whole model is listed, and its class takes the config of the part for text.
    return getattr(transformers, MODEL_FOR_CAUSAL_LM_MAPPING_NAMES[architecture])(config)
