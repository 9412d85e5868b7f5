#include <fmt/format.h>

#include "tomnn/nn/mixers.hpp"
#include "tomnn/nn/stack.hpp"

namespace {

using namespace tomnn;

struct Block : nn::Block {
    using nn::Block::Block;
    nn::RmsNorm& attention_norm = add<nn::RmsNorm>("attention_norm", shape.width);
    nn::Attention& attention = add<nn::Attention>("attention", setup);
    nn::RmsNorm& feed_forward_norm = add<nn::RmsNorm>("feed_forward_norm", shape.width);
    nn::SwiGlu& feed_forward = add<nn::SwiGlu>("feed_forward", shape.width, shape.feed_forward);

    nn::States forward(nn::States x, const nn::Pass& pass) override {  // [tokens, width]
        x = x + attention(attention_norm(x), pass);
        return x + feed_forward(feed_forward_norm(x));
    }
};

class Llama : public nn::Stack {
  public:
    static Options options() { return nn::shape_options(nn::rotary_options()); }

    explicit Llama(const ModelSetup& setup)
        : Stack(setup, nn::Design::of<Block>().rotary(setup.settings.number("rotary_base"))),
          shape_(setup),
          rotary_base_(setup.settings.number("rotary_base")),
          positions_(setup.positions) {}

    nn::HuggingFaceModel hugging_face() const override {
        const auto ours = named_parameters();
        const std::int64_t kv_width =
            (ours["block0.attention.qkv.weight"].size(0) - shape_.width) / 2;
        nn::HuggingFaceModel model;
        model.config = {{"architectures", std::vector<std::string>{"LlamaForCausalLM"}},
                        {"model_type", "llama"},
                        {"hidden_size", shape_.width},
                        {"intermediate_size", shape_.feed_forward},
                        {"num_hidden_layers", shape_.layers},
                        {"num_attention_heads", shape_.heads},
                        {"num_key_value_heads", shape_.heads * kv_width / shape_.width},
                        {"hidden_act", "silu"},
                        {"max_position_embeddings", positions_},
                        {"rms_norm_eps", nn::RmsNorm::epsilon},
                        {"rope_theta", rotary_base_},
                        {"tie_word_embeddings", shape_.tied_head}};
        model.weights = {{"model.embed_tokens.weight", ours["embedding"]},
                         {"model.norm.weight", ours["norm.weight"]}};
        if (!shape_.tied_head) model.weights["lm_head.weight"] = ours["head"];
        for (std::int64_t layer = 0; layer < shape_.layers; ++layer) {
            const auto weight = [&](const char* name) {
                return ours[fmt::format("block{}.{}.weight", layer, name)];
            };
            const auto add = [&](const char* name, const nn::Tensor& values) {
                model.weights[fmt::format("model.layers.{}.{}.weight", layer, name)] = values;
            };
            const auto qkv =
                weight("attention.qkv").split_with_sizes({shape_.width, kv_width, kv_width});
            const auto gate_up = weight("feed_forward.gate_up").chunk(2);
            add("input_layernorm", weight("attention_norm"));
            add("self_attn.q_proj", qkv[0]);
            add("self_attn.k_proj", qkv[1]);
            add("self_attn.v_proj", qkv[2]);
            add("self_attn.o_proj", weight("attention.output"));
            add("post_attention_layernorm", weight("feed_forward_norm"));
            add("mlp.gate_proj", gate_up[0]);
            add("mlp.up_proj", gate_up[1]);
            add("mlp.down_proj", weight("feed_forward.down"));
        }
        return model;
    }

  private:
    nn::Shape shape_;
    double rotary_base_;
    std::int64_t positions_;
};

}  // namespace

TOMNN_MODEL(Llama, "llama", "Transformer with RMSNorm, rotary positions and SwiGLU")
