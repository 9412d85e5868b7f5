#include "train/clipping.hpp"

#include <ATen/ATen.h>

#include <cmath>
#include <numeric>

#include "nn/cpu/table.hpp"

namespace tomnn::host {

Clipping GradientClipper::measure(const Parameters& parameters) {
    constexpr double epsilon = 1e-6;  // PyTorch's
    if (parameters.fused()) {
        const nn::cpu::Table* kernels = nn::cpu::active();
        std::vector<float> squares(parameters.chunk_count());
        parameters.each_chunk(
            [&](std::size_t number, const Parameters::Chunk& chunk, const float* gradient) {
                squares[number] = kernels->sum_of_squares(gradient, chunk.size);
            });
        const double norm = std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0));
        diverged_ = diverged_ || !std::isfinite(norm);
        return {at::scalar_tensor(norm),
                largest_norm_ > 0 ? std::min(1.0, largest_norm_ / (norm + epsilon)) : 1, diverged_};
    }
    const at::NoGradGuard no_gradient;
    std::vector<Tensor> gradients;
    gradients.reserve(parameters.weights().size());
    for (const auto& [name, weight] : parameters.weights()) gradients.push_back(weight.grad());
    const Tensor norm = at::stack(at::_foreach_norm(gradients, 2)).norm().to(at::kFloat);
    const Tensor broken = norm.isfinite().logical_not().to(at::kFloat);
    diverged_on_device_ =
        diverged_on_device_.defined() ? at::maximum(diverged_on_device_, broken) : broken;
    return {.norm = norm,
            .divisor = largest_norm_ > 0 ? ((norm + epsilon) / largest_norm_).clamp_min(1)
                                         : at::ones_like(norm),
            .skip_on_device = diverged_on_device_};
}

}  // namespace tomnn::host
