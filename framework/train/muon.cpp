#include "train/muon.hpp"

#include <ATen/ATen.h>

#include <cmath>

#include "tomnn/nn/kernels.hpp"

namespace tomnn::host {
namespace {

/// Five Newton-Schulz steps bring every singular value near 1. The products are nn::linear's,
/// whose sums do not depend on the number of threads.
Tensor orthogonalized(const Tensor& matrix) {
    constexpr double a = 3.4445, b = -4.7750, c = 2.0315;
    const bool tall = matrix.size(0) > matrix.size(1);
    Tensor x = (tall ? matrix.t() : matrix).contiguous();
    // The sums of the rows are each one thread's.
    x = x / x.square().sum(1).cumsum(0)[-1].sqrt().clamp_min(1e-7);
    for (int step = 0; step < 5; ++step) {
        const Tensor gram = nn::linear(x, x);  // symmetric, so it is its own transpose
        const Tensor factor = b * gram + c * nn::linear(gram, gram);
        x = nn::linear(factor, x.t().contiguous(), a * x);
    }
    return tall ? x.t() : x;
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
    for (const auto& [name, weight] : matrices)
        slots_.push_back({name, weight, at::zeros_like(weight)});
}

void Muon::update(double learning_rate, const Clipping& clipping) {
    if (clipping.skip) return;
    const at::NoGradGuard no_gradient;
    const auto set = [&](const Tensor& kept, const Tensor& next) {
        const Tensor& skip = clipping.skip_on_device;
        kept.copy_(skip.defined() ? at::where(skip > 0, kept, next) : next);
    };
    for (const auto& [name, weight, momentum] : slots_) {
        const Tensor gradient = clipping.divisor.defined() ? weight.grad() / clipping.divisor
                                                           : weight.grad() * clipping.scale;
        set(momentum, momentum * train_.momentum + gradient * (1 - train_.momentum));
        const Tensor ahead = gradient * (1 - train_.momentum) + momentum * train_.momentum;
        const double size =
            0.2 * std::sqrt(static_cast<double>(std::max(weight.size(0), weight.size(1))));
        set(weight, weight * (1 - learning_rate * train_.weight_decay) -
                        orthogonalized(ahead.to(at::kFloat)) * (learning_rate * size));
    }
}

NamedTensors Muon::state() const {
    NamedTensors tensors;
    for (const Slot& slot : slots_) tensors["momentum." + slot.name] = slot.momentum;
    return tensors;
}

}  // namespace tomnn::host
