#include <ATen/ATen.h>
#include <fmt/format.h>

#include <cmath>

#include "nn/stack/body.hpp"
#include "nn/stack/pass.hpp"
#include "nn/stack/source.hpp"
#include "tomnn/inside.hpp"

namespace tomnn::nn {
namespace {

template <class Norm>
std::function<States(const States&)> add_norm(torch::nn::Module& model, std::int64_t width) {
    return [norm = model.register_module("norm", std::make_shared<Norm>(width))](const States& x) {
        return (*norm)(x);
    };
}

void draw_weights(torch::nn::Module& model, const Shape& shape, std::uint64_t seed) {
    initialize(model, shape.initialization, seed);
    for (const auto& parameter : model.named_parameters()) {
        if (!parameter.key().ends_with(".convolution") || parameter->dim() != 2) continue;
        // A channel's fan-in is its taps, not the width.
        parameter->detach().mul_(std::sqrt(static_cast<double>(parameter->size(1)) /
                                           static_cast<double>(parameter->size(0))));
    }
}

}  // namespace

Stack::Stack(const ModelSetup& setup, const Design& design)
    : body_(std::make_shared<Body>(design)) {
    const Shape shape(setup);
    const std::int64_t layers = design.layers_.value_or(shape.layers);
    TORCH_CHECK(layers >= 1 && design.loops_ >= 1,
                "a stack runs at least one layer, at least once");
    const bool rotary = design.positions_ == Design::Positions::rotary;
    if (rotary) head_width(setup.settings, 2);
    // The host sets this for weights that were trained with the earlier slopes.
    if (setup.settings.entries().contains("geometric slopes")) body_->slopes_for = geometric_slopes;
    body_->embedding = register_parameter("embedding", at::empty({shape.vocabulary, shape.width}));
    if (design.positions_ == Design::Positions::learned) {
        const std::int64_t count = std::max(design.least_positions_, setup.positions);
        body_->positions =
            register_parameter("position_embedding", at::empty({count, shape.width}));
    }
    body_->norm = design.layer_norm_ ? add_norm<LayerNorm>(*this, shape.width)
                                     : add_norm<RmsNorm>(*this, shape.width);
    for (std::int64_t layer = 0; layer < layers; ++layer) {
        body_->blocks.push_back(
            register_module(fmt::format("block{}", layer), design.make_block_(setup, layer)));
    }
    body_->head = shape.tied_head ? body_->embedding
                                  : register_parameter("head", at::empty_like(body_->embedding));
    if (!sketching()) draw_weights(*this, shape, setup.seed);
    if (shape.initialization == "local")
        start_locally(*body_, rotary ? design.rotary_base_ : 0, setup.settings);
}

Tensor Stack::forward(const Batch& batch) {
    return through(body_->norm(body_->run(batch, is_training(), nullptr)),
                   {{Link::product, body_->head}});
}

std::vector<Tensor> Stack::hidden_states(const Batch& batch) {
    std::vector<Tensor> states;
    const Tensor last = body_->run(batch, is_training(), &states);
    states.push_back(last);
    return states;
}

std::int64_t Stack::depth() const { return body_->depth(); }

Interception::Interception(Stack& stack, Interceptor& interceptor) : stack_(stack) {
    stack_.body_->interceptor = &interceptor;
}

Interception::~Interception() { stack_.body_->interceptor = nullptr; }

Tensor Stack::Body::run(const Batch& batch, bool training, std::vector<Tensor>* states) {
    const double rate = training ? design.dropout_ : 0;
    // Rows that shared their beginnings would share their dropout.
    const DistinctTokens distinct = rate > 0 || interceptor != nullptr
                                        ? DistinctTokens()
                                        : DistinctTokens(batch, embedding.size(1));
    const Tensor readouts =
        distinct.places.defined() ? gather(distinct.places, batch.readouts) : batch.readouts;
    const auto pass = std::make_shared<StackPass>(
        batch, distinct, rate,
        [this, length = batch.length,
         made = std::map<std::pair<std::int64_t, std::int64_t>, Placing>()](Heads heads) mutable {
            const std::pair key(heads.count, heads.width);
            if (!made.contains(key)) made[key] = placing(heads, length);
            return made.at(key);
        },
        interceptor);

    States x = pass->dropout(embed(batch, distinct));

    for (std::int64_t step = 0; interceptor != nullptr; ++step) {
        interceptor->enter(step);
        x = pass->tap(residual_tap, x);
        if (step == depth()) return x.source().at(readouts);
        x = blocks[step % std::ssize(blocks)]->forward(x, *pass).tensor();
    }
    for (std::int64_t step = 0; step < depth(); ++step) {
        if (states != nullptr) states->push_back(x.source().at(readouts));
        const auto advance = [block = blocks[step % std::ssize(blocks)], pass,
                              rows = step + 1 == depth() ? readouts : Tensor()](States input) {
            const States output = block->forward(std::move(input), *pass);
            return output.source().at(rows);
        };
        x = batch.checkpoint ? checkpointed(batch, x, advance) : advance(std::move(x));
    }
    return x;
}

States Stack::Body::embed(const Batch& batch, const DistinctTokens& distinct) const {
    const Tensor words = distinct.pick(batch.tokens);
    if (!positions.defined()) {
        const bool few_words = 2 * embedding.size(0) < words.numel() && !sketching();
        return few_words ? by_word({[this] { return embedding; }, words})
                         : States(gather(embedding, words));
    }
    // Only a row this long can hold a position past the table, and asking waits for a GPU.
    const std::int64_t length =
        batch.length > positions.size(0) ? batch.positions.max().item<std::int64_t>() + 1 : 0;
    if (length > positions.size(0)) {
        throw InputError(
            fmt::format("an input has {0} tokens, but this model has {1} positions; train one with "
                        "model.positions = {0} or more",
                        length, positions.size(0)));
    }
    return gather(embedding, words) + gather(positions, distinct.pick(batch.positions));
}

Placing Stack::Body::placing(Heads heads, std::int64_t length) {
    const auto is_here = [&](const Tensor& kept) {
        return kept.defined() && kept.device() == embedding.device();
    };
    if (design.positions_ == Design::Positions::alibi) {
        Tensor& kept = slopes[heads.count];
        if (!is_here(kept)) kept = slopes_for(heads.count).to(embedding.device());
        return {.slopes = kept};
    }
    if (design.positions_ != Design::Positions::rotary) return {};
    Tensor& table = rotary_tables[heads.width];
    if (!is_here(table) || table.size(0) < length) {
        table = rotary_table(2 * length, heads.width, design.rotary_base_).to(embedding.device());
    }
    return {.rotary = table};
}

}  // namespace tomnn::nn
