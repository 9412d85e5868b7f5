#include "train/muon.hpp"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "nn/precision.hpp"
#include "tomnn/nn/kernels.hpp"

namespace tomnn::host {
namespace {

/// A stack's temporaries stay small beside the weights of a large model.
constexpr std::int64_t most_in_a_stack = std::int64_t{1} << 22;

// Five Newton-Schulz steps bring every singular value near 1.
constexpr int newton_schulz_steps = 5;
constexpr double linear_term = 3.4445, cubic_term = -4.7750, quintic_term = 2.0315;
constexpr double least_norm = 1e-7;

/// The products are nn::linear's, whose sums do not depend on the number of threads.
Tensor orthogonalized_on_cpu(Tensor x) {
    // The sums of the rows are each one thread's.
    x = x / x.square().sum(1).cumsum(0)[-1].sqrt().clamp_min(least_norm);
    for (int step = 0; step < newton_schulz_steps; ++step) {
        const Tensor gram = nn::linear(x, x);  // symmetric, so it is its own transpose
        const Tensor factor = cubic_term * gram + quintic_term * nn::linear(gram, gram);
        x = nn::linear(factor, x.t().contiguous(), linear_term * x);
    }
    return x;
}

/// Of [matrices, rows, columns], times `size`. A GPU takes them all at once.
Tensor orthogonalized(const Tensor& stack, double size) {
    if (stack.size(1) > stack.size(2)) return orthogonalized(stack.mT(), size).mT();
    if (!nn::takes_gpu_path(stack.device())) {
        std::vector<Tensor> matrices = stack.unbind();
        for (Tensor& matrix : matrices) matrix = orthogonalized_on_cpu(matrix.contiguous());
        return at::stack(matrices) * size;
    }
    Tensor x = stack / stack.norm(2, {1, 2}, true).clamp_min(least_norm);
    for (int step = 0; step < newton_schulz_steps; ++step) {
        const Tensor gram = x.bmm(x.mT());
        const double scale = step + 1 == newton_schulz_steps ? size : 1;
        x = x.baddbmm(gram.baddbmm(gram, gram, cubic_term, quintic_term), x, linear_term * scale,
                      scale);
    }
    return x;
}

}  // namespace

NamedTensors matrices_of(const Parameters& parameters, const nn::Model& model) {
    NamedTensors matrices;
    for (const auto& [name, weight] : parameters.weights()) {
        if (weight.dim() == 2 && weight.numel() > 0 &&
            model.role(name) == nn::ParameterRole::matrix)
            matrices[name] = weight;
    }
    return matrices;
}

Muon::Muon(const NamedTensors& matrices, const TrainOptions& train) : train_(train) {
    for (const auto& [name, weight] : matrices) {
        auto stack = std::ranges::find_if(alike_, [&](const Alike& other) {
            return other.weights[0].sizes() == weight.sizes() &&
                   other.weights[0].dtype() == weight.dtype() &&
                   (std::ssize(other.weights) + 1) * weight.numel() <= most_in_a_stack;
        });
        if (stack == alike_.end()) stack = alike_.emplace(stack);
        stack->names.push_back(name);
        stack->weights.push_back(weight);
    }
    const at::NoGradGuard no_gradient;
    for (Alike& stack : alike_) stack.momentum = at::stack(stack.weights).zero_();
}

void Muon::update(double learning_rate, const Clipping& clipping) {
    if (clipping.skip) return;
    const at::NoGradGuard no_gradient;
    const Tensor skip = clipping.skip_on_device.defined() ? clipping.skip_on_device > 0 : Tensor();
    const auto set = [&](Tensor kept, const Tensor& next) {
        if (skip.defined()) {
            at::where_out(kept, skip, kept, next.to(kept.scalar_type()));
        } else {
            kept.copy_(next);
        }
    };
    for (const auto& [names, weights, momentum] : alike_) {
        std::vector<Tensor> gradients;
        gradients.reserve(weights.size());
        for (const Tensor& weight : weights) gradients.push_back(weight.grad());
        const Tensor gradient = clipping.divisor.defined() ? at::stack(gradients) / clipping.divisor
                                                           : at::stack(gradients) * clipping.scale;
        const Tensor news = gradient * (1 - train_.momentum);
        set(momentum, momentum * train_.momentum + news);
        const Tensor ahead = news + momentum * train_.momentum;
        const double size =
            0.2 * std::sqrt(static_cast<double>(std::max(momentum.size(1), momentum.size(2))));
        const Tensor stack = at::stack(weights);
        set(stack, stack * (1 - learning_rate * train_.weight_decay) -
                       orthogonalized(ahead.to(at::kFloat), learning_rate * size));
        at::_foreach_copy_(weights, stack.unbind());
    }
}

NamedTensors Muon::state() const {
    NamedTensors tensors;
    for (const Alike& stack : alike_) {
        for (std::int64_t at = 0; at < std::ssize(stack.names); ++at)
            tensors["momentum." + stack.names[at]] = stack.momentum[at];
    }
    return tensors;
}

}  // namespace tomnn::host
