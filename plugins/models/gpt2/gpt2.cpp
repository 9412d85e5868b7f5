#include <fmt/format.h>

#include "tomnn/nn/mixers.hpp"
#include "tomnn/nn/stack.hpp"

namespace {

using namespace tomnn;

constexpr bool with_bias = true;

struct Block : nn::Block {
    using nn::Block::Block;
    nn::LayerNorm& attention_norm = add<nn::LayerNorm>("attention_norm", shape.width);
    nn::Attention& attention = add<nn::Attention>("attention", setup, with_bias);
    nn::LayerNorm& feed_forward_norm = add<nn::LayerNorm>("feed_forward_norm", shape.width);
    nn::Linear& up = add<nn::Linear>("up", shape.width, shape.feed_forward, with_bias);
    nn::Linear& down = add<nn::Linear>("down", shape.feed_forward, shape.width, with_bias);

    nn::States forward(nn::States x, const nn::Pass& pass) override {  // [tokens, width]
        x = x + attention(attention_norm(x), pass);
        return x + down(nn::gelu(up(feed_forward_norm(x))));
    }
};

class Gpt2 : public nn::Stack {
  public:
    static Options options() {
        return nn::shape_options({Option::integer("positions", 0,
                                                  "Least number of learned positions. There are "
                                                  "always enough for twice the longest question.")
                                      .range(0, 1 << 20)});
    }

    explicit Gpt2(const ModelSetup& setup)
        : Stack(setup, nn::Design::of<Block>()
                           .learned_positions(setup.settings.integer("positions"))
                           .layer_norm()),
          shape_(setup) {}

    nn::HuggingFaceModel hugging_face() const override {
        const auto ours = named_parameters();
        nn::HuggingFaceModel model;
        model.config = {{"architectures", std::vector<std::string>{"GPT2LMHeadModel"}},
                        {"model_type", "gpt2"},
                        {"n_embd", shape_.width},
                        {"n_inner", shape_.feed_forward},
                        {"n_layer", shape_.layers},
                        {"n_head", shape_.heads},
                        {"n_positions", ours["position_embedding"].size(0)},
                        {"activation_function", "gelu_new"},
                        {"layer_norm_epsilon", nn::LayerNorm::epsilon},
                        {"attn_pdrop", 0.0},
                        {"embd_pdrop", 0.0},
                        {"resid_pdrop", 0.0},
                        {"tie_word_embeddings", shape_.tied_head}};
        model.weights = {{"transformer.wte.weight", ours["embedding"]},
                         {"transformer.wpe.weight", ours["position_embedding"]}};
        if (!shape_.tied_head) model.weights["lm_head.weight"] = ours["head"];
        const auto add = [&](const std::string& theirs, const std::string& name) {
            model.weights["transformer." + theirs + ".weight"] =
                ours[name + ".weight"].t();  // Conv1D is [in, out]
            model.weights["transformer." + theirs + ".bias"] = ours[name + ".bias"];
        };
        add("ln_f", "norm");
        for (std::int64_t layer = 0; layer < shape_.layers; ++layer) {
            for (const auto& [theirs, name] : {std::pair{"ln_1", "attention_norm"},
                                               {"attn.c_attn", "attention.qkv"},
                                               {"attn.c_proj", "attention.output"},
                                               {"ln_2", "feed_forward_norm"},
                                               {"mlp.c_fc", "up"},
                                               {"mlp.c_proj", "down"}}) {
                add(fmt::format("h.{}.{}", layer, theirs), fmt::format("block{}.{}", layer, name));
            }
        }
        return model;
    }

  private:
    nn::Shape shape_;
};

}  // namespace

TOMNN_MODEL(Gpt2, "gpt2", "Transformer with learned positions, LayerNorm and GELU")
