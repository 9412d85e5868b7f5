#include <ATen/ATen.h>
#include <fmt/format.h>

#include <cmath>

#include "nn/cost.hpp"
#include "nn/stack/body.hpp"
#include "nn/stack/interceptor.hpp"
#include "nn/stack/source.hpp"
#include "tomnn/nn/mixers.hpp"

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
    const at::NoGradGuard no_gradient;
    for (const auto& module : model.named_modules("", /*include_self=*/false)) {
        if (auto* part = module.value()->as<Part>())
            part->draw_weights(Random(seed).stream("parts").stream(module.key()));
    }
}

}  // namespace

Stack::Stack(const ModelSetup& setup, const Design& design)
    : body_(std::make_shared<Body>(design)) {
    const Shape shape(setup);
    const std::int64_t layers = design.layers_.value_or(shape.layers);
    TORCH_CHECK(layers > design.prelude_ + design.coda_ && design.loops_ >= 1,
                "a stack runs at least one layer between its prelude and its coda, at least once");
    body_->loop_counts = Random(setup.seed).stream("loop counts");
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
    body_->has_wide_recurrences =
        std::ranges::any_of(modules(/*include_self=*/false), [](const auto& module) {
            return module->template as<Mamba>() || module->template as<DeltaNet>() ||
                   module->template as<SelectiveScan>() || module->template as<GatedDelta>();
        });
    body_->head = shape.tied_head ? body_->embedding
                                  : register_parameter("head", at::empty_like(body_->embedding));
    if (!sketching()) draw_weights(*this, shape, setup.seed);
    if (shape.initialization == "local")
        start_locally(*body_, rotary ? design.rotary_base_ : 0, setup.settings);
}

Tensor Stack::forward(const Batch& batch) { return logits(body_->run(batch, is_training())); }

Tensor Stack::logits(const Tensor& states) const {
    return through(body_->norm(states), {{Link::product, body_->head}});
}

std::vector<Tensor> Stack::hidden_states(const Batch& batch) {
    std::vector<Tensor> states;
    body_->run(batch, is_training(),
               [&](const Body::Visit& /*visit*/, const Tensor& input, const Tensor& output) {
                   if (states.empty()) states.push_back(input);
                   states.push_back(output);
               });
    return states;
}

std::vector<Tensor> Stack::iteration_states(const Batch& batch) {
    std::vector<Tensor> states;
    body_->run(batch, is_training(),
               [&](const Body::Visit& visit, const Tensor& /*input*/, const Tensor& output) {
                   if (visit.closes_iteration) states.push_back(output);
               });
    return states;
}

Tensor Stack::extra_loss() {
    return body_->losses.empty() ? Tensor() : at::stack(std::exchange(body_->losses, {})).sum();
}

std::map<std::string, Tensor> Stack::logged_scalars() {
    std::map<std::string, Tensor> means;
    for (const auto& [name, values] : body_->scalars) means[name] = at::stack(values).mean();
    return means;
}

std::int64_t Stack::depth() const { return std::ssize(body_->visits(-1)); }

Interception::Interception(Stack& stack, Interceptor& interceptor) : stack_(stack) {
    stack_.body_->interceptor = &interceptor;
}

Interception::~Interception() { stack_.body_->interceptor = nullptr; }

}  // namespace tomnn::nn
