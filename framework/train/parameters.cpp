#include "train/parameters.hpp"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <cmath>
#include <numeric>

#include "nn/cpu/table.hpp"

namespace tomnn::host {

Parameters::Parameters(Named weights) : weights_(std::move(weights)) {
    constexpr std::int64_t chunk_size = 4096;
    for (std::size_t number = 0; number < weights_.size(); ++number) {
        const Tensor& weight = weights_[number].second;
        for (std::int64_t start = 0; start < weight.numel(); start += chunk_size)
            chunks_.push_back({number, start, std::min(chunk_size, weight.numel() - start)});
        plain_floats_ = plain_floats_ && weight.is_cpu() && weight.scalar_type() == at::kFloat &&
                        weight.is_contiguous();
    }
}

bool Parameters::fused() const {
    return weights_.empty() || (plain_floats_ && nn::cpu::active() != nullptr);
}

void Parameters::each_chunk(const VisitChunk& visit) const {
    std::vector<const float*> gradients;
    gradients.reserve(weights_.size());
    for (const auto& [name, weight] : weights_)
        gradients.push_back(weight.grad().const_data_ptr<float>());
    at::parallel_for(0, std::ssize(chunks_), 8, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t number = begin; number < end; ++number) {
            const Chunk& chunk = chunks_[number];
            visit(number, chunk, gradients[chunk.weight] + chunk.start);
        }
    });
}

void Parameters::all_reduce_gradients(ProcessGroup& group) const {
    for (const auto& [name, weight] : weights_) {
        if (!weight.grad().defined()) weight.mutable_grad() = at::zeros_like(weight);
    }
    if (group.size() == 1) return;
    // In buckets: one message each would be slow for small tensors, and one in all too large.
    constexpr std::int64_t bucket_size = 1 << 24;
    std::vector<Tensor> gradients;
    std::vector<std::int64_t> sizes;
    for (const auto& [name, weight] : weights_) {
        gradients.push_back(weight.grad().view(-1));
        sizes.push_back(weight.numel());
        if (&weight != &weights_.back().second &&
            std::reduce(sizes.begin(), sizes.end()) < bucket_size)
            continue;
        const Tensor bucket = at::cat(gradients).to(at::kFloat);
        group.sum(bucket);
        at::_foreach_copy_(gradients, bucket.split_with_sizes(sizes));
        gradients.clear();
        sizes.clear();
    }
}

Clipping Parameters::clip_gradients(double largest_norm) {
    constexpr double epsilon = 1e-6;  // PyTorch's
    if (fused()) {
        const nn::cpu::Table* kernels = nn::cpu::active();
        std::vector<float> squares(chunks_.size());
        each_chunk([&](std::size_t number, const Chunk& chunk, const float* gradient) {
            squares[number] = kernels->sum_of_squares(gradient, chunk.size);
        });
        const double norm = std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0));
        diverged_ = diverged_ || !std::isfinite(norm);
        return {at::scalar_tensor(norm),
                largest_norm > 0 ? std::min(1.0, largest_norm / (norm + epsilon)) : 1, diverged_};
    }
    const at::NoGradGuard no_gradient;
    std::vector<Tensor> gradients;
    gradients.reserve(weights_.size());
    for (const auto& [name, weight] : weights_) gradients.push_back(weight.grad());
    const Tensor norm = at::stack(at::_foreach_norm(gradients, 2)).norm().to(at::kFloat);
    const Tensor broken = norm.isfinite().logical_not().to(at::kFloat);
    diverged_on_device_ =
        diverged_on_device_.defined() ? at::maximum(diverged_on_device_, broken) : broken;
    return {.norm = norm,
            .divisor = largest_norm > 0 ? ((norm + epsilon) / largest_norm).clamp_min(1)
                                        : at::ones_like(norm),
            .skip_on_device = diverged_on_device_};
}

void Parameters::drop_gradients() const {
    for (const auto& [name, weight] : weights_) weight.mutable_grad().reset();
}

}  // namespace tomnn::host
