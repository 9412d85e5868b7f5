#include <string>

#include "decoder.hpp"

namespace {

using namespace tomnn;

class Llama : public llama::Decoder, public nn::HuggingFaceExport {
  public:
    static Options options() { return llama::Config::options(); }
    static ModelCost cost(const ModelSetup& setup) { return llama::Config(setup, 0).cost(); }
    explicit Llama(const ModelSetup& setup) : Decoder(llama::Config(setup, 0), setup.seed) {}

    nn::HuggingFaceModel hugging_face() const override {
        const nn::Heads heads = config_.attention;
        nn::HuggingFaceModel model;
        model.config = {{"architectures", std::vector<std::string>{"LlamaForCausalLM"}},
                        {"model_type", "llama"},
                        {"hidden_size", config_.width},
                        {"intermediate_size", config_.feed_forward},
                        {"num_hidden_layers", config_.layers},
                        {"num_attention_heads", heads.count},
                        {"num_key_value_heads", heads.kv_count},
                        {"hidden_act", "silu"},
                        {"max_position_embeddings", config_.positions},
                        {"rms_norm_eps", nn::RmsNorm::epsilon},
                        {"rope_theta", config_.rotary_base},
                        {"tie_word_embeddings", config_.tied_head}};
        model.weights = {{"model.embed_tokens.weight", embedding_},
                         {"model.norm.weight", norm_->weight}};
        if (head_.defined()) model.weights["lm_head.weight"] = head_;
        for (std::size_t layer = 0; layer < blocks_.size(); ++layer) {
            const auto add = [&](const std::string& name, const nn::Tensor& weight) {
                model.weights["model.layers." + std::to_string(layer) + "." + name + ".weight"] =
                    weight;
            };
            const llama::Block& block = *blocks_[layer];
            const std::int64_t kv_width = heads.kv_count * heads.width;
            const auto qkv =
                block.attention->qkv->weight.split_with_sizes({config_.width, kv_width, kv_width});
            const auto gate_up = block.feed_forward->gate_up->weight.chunk(2);
            add("input_layernorm", block.attention_norm->weight);
            add("self_attn.q_proj", qkv[0]);
            add("self_attn.k_proj", qkv[1]);
            add("self_attn.v_proj", qkv[2]);
            add("self_attn.o_proj", block.attention->output->weight);
            add("post_attention_layernorm", block.feed_forward_norm->weight);
            add("mlp.gate_proj", gate_up[0]);
            add("mlp.up_proj", gate_up[1]);
            add("mlp.down_proj", block.feed_forward->down->weight);
        }
        return model;
    }
};

}  // namespace

TOMNN_MODEL(Llama, "llama", "Transformer with RMSNorm, rotary positions and SwiGLU")
