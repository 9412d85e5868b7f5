#include <ATen/ATen.h>

#include <cmath>
#include <string>

#include "tomnn/nn/layers.hpp"
#include "tomnn/nn/model.hpp"
#include "tomnn/nn/shape.hpp"

namespace {

using namespace tomnn;
using nn::Batch;
using nn::Tensor;

struct LayerNorm : torch::nn::Module {
    static constexpr double epsilon = 1e-5;

    explicit LayerNorm(std::int64_t width)
        : weight(register_parameter("weight", at::ones({width}))),
          bias(register_parameter("bias", at::zeros({width}))) {}
    Tensor forward(const Tensor& x) const {
        return at::layer_norm(x, weight.sizes(), weight, bias, epsilon);
    }

    Tensor weight, bias;
};

struct Block : torch::nn::Module {
    explicit Block(const nn::Shape& shape)
        : attention_norm(
              register_module("attention_norm", std::make_shared<LayerNorm>(shape.width))),
          attention(register_module(
              "attention",
              std::make_shared<nn::SelfAttention>(
                  shape.width, nn::Heads{shape.heads, shape.heads, shape.width / shape.heads},
                  true))),
          feed_forward_norm(
              register_module("feed_forward_norm", std::make_shared<LayerNorm>(shape.width))),
          up(register_module("up",
                             std::make_shared<nn::Linear>(shape.width, shape.feed_forward, true))),
          down(register_module(
              "down", std::make_shared<nn::Linear>(shape.feed_forward, shape.width, true))) {}

    Tensor forward(Tensor x, const Batch& batch, const nn::DistinctTokens& distinct,
                   bool last) const {  // [distinct, width]
        const Tensor normed = attention_norm->forward(x);
        x = last ? attention->add_at_readouts(x, normed, batch, {}, distinct)  // [readouts, width]
                 : attention->add_to(x, normed, batch, {}, distinct);
        return down->add_to(x, nn::gelu(up->forward(feed_forward_norm->forward(x))));
    }

    std::shared_ptr<LayerNorm> attention_norm;
    std::shared_ptr<nn::SelfAttention> attention;
    std::shared_ptr<LayerNorm> feed_forward_norm;
    std::shared_ptr<nn::Linear> up, down;
};

std::int64_t positions_of(const ModelSetup& setup) {
    return std::max(setup.settings.integer("positions"), setup.positions);
}

class Gpt2 : public nn::Model,
             public nn::PackedRows,
             public nn::ShowsStates,
             public nn::HuggingFaceExport {
  public:
    static Options options() {
        return nn::shape_options({Option::integer("positions", 0,
                                                  "Least number of learned positions. There are "
                                                  "always enough for twice the longest question.")
                                      .range(0, 1 << 20)});
    }

    static ModelCost cost(const ModelSetup& setup) {
        const nn::Shape shape(setup);
        nn::head_width(setup.settings);
        const std::int64_t width = shape.width;
        const std::int64_t matrices = width * (4 * width + 2 * shape.feed_forward);
        const std::int64_t tables =
            (shape.tied_head ? 1 : 2) * shape.vocabulary + positions_of(setup);
        const auto layer_flops = static_cast<double>(2 * matrices + width * setup.positions);
        const auto kv_flops = static_cast<double>(4 * width * width);
        const auto saved = static_cast<double>(8 * width + 2 * shape.feed_forward);
        const auto layers = static_cast<double>(shape.layers);
        return {.parameters = shape.layers * (matrices + 9 * width + shape.feed_forward) +
                              (tables + 2) * width,
                .flops_per_token = (layers - 1) * layer_flops + kv_flops,
                .flops_per_readout =
                    layer_flops - kv_flops + static_cast<double>(2 * width * shape.vocabulary),
                .saved_floats_per_token = layers * saved,
                .checkpointed_floats_per_token = layers * static_cast<double>(width) + 2 * saved};
    }

    explicit Gpt2(const ModelSetup& setup)
        : shape_(setup),
          embedding_(register_parameter("embedding", at::empty({shape_.vocabulary, shape_.width}))),
          positions_(register_parameter("position_embedding",
                                        at::empty({positions_of(setup), shape_.width}))),
          norm_(register_module("norm", std::make_shared<LayerNorm>(shape_.width))) {
        for (std::int64_t layer = 0; layer < shape_.layers; ++layer) {
            blocks_.push_back(
                register_module("block" + std::to_string(layer), std::make_shared<Block>(shape_)));
        }
        if (!shape_.tied_head) head_ = register_parameter("head", at::empty_like(embedding_));
        nn::initialize(*this, shape_.initialization, setup.seed);
        if (shape_.initialization == "local") start_local();
    }

    Tensor forward(const Batch& batch) override {
        return nn::linear(norm_->forward(run(batch, nullptr)),
                          head_.defined() ? head_ : embedding_);
    }

    std::vector<Tensor> hidden_states(const Batch& batch) override {
        std::vector<Tensor> states;
        const Tensor last = run(batch, &states);
        states.push_back(last);
        return states;
    }

    nn::HuggingFaceModel hugging_face() const override {
        nn::HuggingFaceModel model;
        model.config = {{"architectures", std::vector<std::string>{"GPT2LMHeadModel"}},
                        {"model_type", "gpt2"},
                        {"n_embd", shape_.width},
                        {"n_inner", shape_.feed_forward},
                        {"n_layer", shape_.layers},
                        {"n_head", shape_.heads},
                        {"n_positions", positions_.size(0)},
                        {"activation_function", "gelu_new"},
                        {"layer_norm_epsilon", LayerNorm::epsilon},
                        {"attn_pdrop", 0.0},
                        {"embd_pdrop", 0.0},
                        {"resid_pdrop", 0.0},
                        {"tie_word_embeddings", shape_.tied_head}};
        model.weights = {{"transformer.wte.weight", embedding_},
                         {"transformer.wpe.weight", positions_}};
        if (head_.defined()) model.weights["lm_head.weight"] = head_;
        const auto add = [&](const std::string& name, const auto& layer) {
            model.weights["transformer." + name + ".weight"] =
                layer->weight.t();  // Conv1D is [in, out]
            model.weights["transformer." + name + ".bias"] = layer->bias;
        };
        add("ln_f", norm_);
        for (std::size_t layer = 0; layer < blocks_.size(); ++layer) {
            const std::string prefix = "h." + std::to_string(layer);
            const Block& block = *blocks_[layer];
            add(prefix + ".ln_1", block.attention_norm);
            add(prefix + ".attn.c_attn", block.attention->qkv);
            add(prefix + ".attn.c_proj", block.attention->output);
            add(prefix + ".ln_2", block.feed_forward_norm);
            add(prefix + ".mlp.c_fc", block.up);
            add(prefix + ".mlp.c_proj", block.down);
        }
        return model;
    }

  private:
    Tensor run(const Batch& batch, std::vector<Tensor>* states) {
        // Only a row this long can hold a position past the table, and asking waits for a GPU.
        if (batch.length > positions_.size(0)) {
            check_length(batch.positions.max().item<std::int64_t>() + 1);
        }
        const nn::DistinctTokens distinct(batch, shape_.width);
        Tensor x = nn::gather(embedding_, distinct.pick(batch.tokens)) +
                   nn::gather(positions_, distinct.pick(batch.positions));
        for (const auto& block : blocks_) {
            if (states != nullptr) states->push_back(distinct.read(batch, x));
            x = nn::checkpointed(
                batch, x,
                [&batch, distinct, block, last = block == blocks_.back()](const Tensor& input) {
                    return block->forward(input, batch, distinct, last);
                });
        }
        return x;  // [readouts, width]
    }

    void check_length(std::int64_t length) const {
        if (length <= positions_.size(0)) return;
        throw InputError("an input has " + std::to_string(length) + " tokens, but this gpt2 has " +
                         std::to_string(positions_.size(0)) +
                         " positions; train one with model.positions = " + std::to_string(length) +
                         " or more");
    }

    // LLaMA's local start, with the waves that rotary positions supply written into the first
    // channels of the position table.
    void start_local() {
        const at::NoGradGuard no_gradient;
        const std::int64_t head_width = shape_.width / shape_.heads;
        const std::int64_t waves = std::min<std::int64_t>({4, head_width / 2, shape_.width / 4});
        const Tensor place = at::arange(positions_.size(0), at::kFloat);
        positions_.zero_();
        embedding_.narrow(1, 0, 2 * waves).zero_();
        embedding_ *= 0.25;
        const Tensor first =
            blocks_[0]->attention->qkv->weight.view({3, shape_.heads, head_width, -1});
        first.narrow(0, 0, 2).zero_();
        constexpr double gain = 3;
        for (std::int64_t wave = 0; wave < waves; ++wave) {
            const double frequency = std::pow(0.316, static_cast<double>(wave));
            positions_.select(1, 2 * wave).copy_(0.5 * (place * frequency).cos());
            positions_.select(1, 2 * wave + 1).copy_(0.5 * (place * frequency).sin());
            for (std::int64_t head = 0; head < shape_.heads; ++head) {
                const double angle = static_cast<double>(head + 1) * frequency;
                const auto square = [&](int part) {
                    return first[part][head].narrow(0, 2 * wave, 2).narrow(1, 2 * wave, 2);
                };
                square(0).copy_(gain * at::tensor({std::cos(angle), std::sin(angle),
                                                   -std::sin(angle), std::cos(angle)})
                                           .view({2, 2}));
                square(1).copy_(gain * at::eye(2));
            }
        }
        if (blocks_.size() < 2) return;
        const auto second = blocks_[1]->attention->qkv->weight.chunk(3);
        second[0].copy_(second[1]);
    }

    nn::Shape shape_;
    Tensor embedding_, positions_;
    std::vector<std::shared_ptr<Block>> blocks_;
    std::shared_ptr<LayerNorm> norm_;
    Tensor head_;  // undefined when tied
};

}  // namespace

TOMNN_MODEL(Gpt2, "gpt2", "Transformer with learned positions, LayerNorm and GELU")
