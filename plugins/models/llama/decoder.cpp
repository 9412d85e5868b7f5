#include "decoder.hpp"

#include <ATen/ATen.h>

#include <cmath>
#include <string>

namespace llama {

using namespace tomnn;

Options Config::options() {
    return nn::shape_options({
        Option::integer("kv_heads", 0,
                        "Key and value heads, for grouped-query attention; 0 for one per head.")
            .range(0, 1024),
        Option::number("rotary_base", 10000, "Base of the rotary frequencies.").range(1, 1e12),
    });
}

Config::Config(const ModelSetup& setup, std::int64_t taps)
    : Shape(setup),
      attention{heads, setup.settings.integer("kv_heads"), nn::head_width(setup.settings, 2)},
      rotary_base(setup.settings.number("rotary_base")),
      positions(setup.positions),
      taps(taps) {
    if (attention.kv_count == 0) attention.kv_count = heads;
    if (heads % attention.kv_count != 0) {
        const std::string count = std::to_string(heads);
        setup.settings.reject("kv_heads", "does not divide model.heads = " + count + "; try 1, " +
                                              count + " or a divisor between");
    }
}

ModelCost Config::cost() const {
    const std::int64_t kv_width = 2 * attention.kv_count * attention.width;
    const std::int64_t matrices = width * (2 * width + kv_width + 3 * feed_forward);
    // A token attends to half of an input, which is about half of `positions`.
    const auto layer_flops = static_cast<double>(2 * matrices + width * positions);
    const auto kv_flops = static_cast<double>(2 * width * kv_width);
    const auto saved =
        static_cast<double>((taps > 0 ? 7 : 6) * width + kv_width + 3 * feed_forward);
    const auto full_layers = static_cast<double>(layers - 1);
    return {
        .parameters = layers * (matrices + (2 + taps) * width) + width +
                      (tied_head ? 1 : 2) * vocabulary * width,
        .flops_per_token = full_layers * layer_flops + kv_flops,
        .flops_per_readout = layer_flops - kv_flops + static_cast<double>(2 * width * vocabulary),
        .saved_floats_per_token = (full_layers + 1) * saved,
        .checkpointed_floats_per_token = static_cast<double>(layers * width) + 2 * saved};
}

Block::Block(const Config& config)
    : attention_norm(
          register_module("attention_norm", std::make_shared<nn::RmsNorm>(config.width))),
      attention(register_module(
          "attention", std::make_shared<nn::SelfAttention>(config.width, config.attention))),
      feed_forward_norm(
          register_module("feed_forward_norm", std::make_shared<nn::RmsNorm>(config.width))),
      feed_forward(register_module(
          "feed_forward", std::make_shared<nn::SwiGlu>(config.width, config.feed_forward))) {
    if (config.taps > 0) {
        convolution = register_parameter("convolution", at::empty({config.taps, config.width}));
    }
}

Tensor Block::attention_input(const Tensor& x, const Batch& batch,
                              const DistinctTokens& distinct) const {
    const Tensor normed = attention_norm->forward(x);
    if (!convolution.defined()) return normed;
    return distinct.pick(nn::short_convolution(distinct.spread(normed), convolution, batch));
}

Tensor Block::add_feed_forward(const Tensor& x) const {
    return feed_forward->add_to(x, feed_forward_norm->forward(x));
}

Decoder::Decoder(const Config& config, std::uint64_t seed)
    : config_(config),
      embedding_(register_parameter("embedding", at::empty({config.vocabulary, config.width}))),
      norm_(register_module("norm", std::make_shared<nn::RmsNorm>(config.width))) {
    for (std::int64_t layer = 0; layer < config.layers; ++layer) {
        blocks_.push_back(
            register_module("block" + std::to_string(layer), std::make_shared<Block>(config)));
    }
    if (!config.tied_head) head_ = register_parameter("head", at::empty_like(embedding_));
    nn::initialize(*this, config.initialization, seed);

    const at::NoGradGuard no_gradient;
    for (const auto& block : blocks_) {  // a channel's fan-in is its taps, not the width
        if (config.taps > 0) {
            block->convolution *=
                std::sqrt(static_cast<double>(config.width) / static_cast<double>(config.taps));
        }
    }
    if (config.initialization == "local") start_local();
}

Tensor Decoder::forward(const Batch& batch) {
    const Tensor x = run(batch, nullptr);  // [readouts, width]
    return nn::linear(norm_->forward(x),
                      head_.defined() ? head_ : embedding_);  // [readouts, vocabulary]
}

std::vector<Tensor> Decoder::hidden_states(const Batch& batch) {
    std::vector<Tensor> states;
    const Tensor last = run(batch, &states);
    states.push_back(last);
    return states;
}

Tensor Decoder::run(const Batch& batch, std::vector<Tensor>* states) {
    if (!rotary_.defined() || rotary_.size(0) < batch.length ||
        rotary_.device() != embedding_.device()) {
        rotary_ = nn::rotary_table(2 * batch.length, config_.attention.width, config_.rotary_base)
                      .to(embedding_.device());
    }
    const DistinctTokens distinct(batch, config_.width);
    Tensor x = nn::gather(embedding_, distinct.pick(batch.tokens));  // [distinct, width]
    for (std::size_t layer = 0; layer < blocks_.size(); ++layer) {
        if (states != nullptr) states->push_back(distinct.read(batch, x));
        x = nn::checkpointed(batch, x, [this, layer, &batch, distinct](const Tensor& input) {
            return blocks_[layer]->add_feed_forward(attend(layer, input, batch, distinct));
        });
    }
    return x;  // [readouts, width]
}

Tensor Decoder::attend(std::size_t layer, const Tensor& x, const Batch& batch,
                       const DistinctTokens& distinct) const {
    const Block& block = *blocks_[layer];
    const nn::SelfAttention& attention = *block.attention;
    if (layer + 1 == blocks_.size()) {
        return attention.add_at_readouts(x, block.attention_input(x, batch, distinct), batch,
                                         rotary_, distinct);
    }
    if (layer == 0 && config_.taps == 0 && 2 * config_.vocabulary < x.size(0)) {
        // The first projections depend on the token alone, so work them out once per word.
        const Tensor per_word = attention.qkv->forward(block.attention_norm->forward(embedding_));
        const Tensor qkv = nn::gather(per_word, distinct.pick(batch.tokens));
        return attention.output->add_to(
            x, nn::attention(qkv, batch, attention.heads, rotary_, distinct));
    }
    return attention.add_to(x, block.attention_input(x, batch, distinct), batch, rotary_, distinct);
}

// Starts the model as an induction circuit that knows nothing of the task: see docs/plugins.md.
void Decoder::start_local() {
    constexpr double constant_share = 0.7;
    constexpr double sharpness = 6;
    const double root_width = std::sqrt(static_cast<double>(config_.width));
    const nn::Heads heads = config_.attention;
    const std::int64_t group = heads.count / heads.kv_count;
    const auto queries_and_keys = [&](std::size_t layer) {  // [heads, head width, width] each
        return blocks_[layer]
            ->attention->qkv->weight.unflatten(0, {-1, heads.width})
            .split_with_sizes({heads.count, heads.kv_count, heads.kv_count});
    };

    // Channel 0 is the same for every token, so that a head can attend by position alone.
    embedding_.select(1, 0).zero_();
    embedding_ *= root_width / embedding_.norm(2, 1, true);
    embedding_.select(1, 0).fill_(constant_share * root_width);
    embedding_ *= 0.25;

    // Head h starts on the token h + 1 places back. The query carries the offset, since heads may
    // share a key.
    const double gain = sharpness * std::hypot(1.0, constant_share) / (constant_share * root_width);
    const auto first = queries_and_keys(0);
    first[0].zero_();
    first[1].zero_();
    for (std::int64_t pair = 0; pair < heads.width / 2; ++pair) {
        const double frequency =
            std::pow(config_.rotary_base,
                     -2.0 * static_cast<double>(pair) / static_cast<double>(heads.width));
        if (frequency <= 0.05) break;
        for (std::int64_t head = 0; head < heads.count; ++head) {
            const double angle = static_cast<double>(head + 1) * frequency;
            first[0][head][pair][0] = gain * std::cos(angle);
            first[0][head][pair + heads.width / 2][0] = -gain * std::sin(angle);
            first[1][head / group][pair][0] = gain;
        }
    }

    if (blocks_.size() < 2) return;
    const auto second = queries_and_keys(1);  // matches like with like
    for (std::int64_t head = 0; head < heads.count; ++head) {
        second[0][head].copy_(second[1][head / group]);
    }
}

}  // namespace llama
