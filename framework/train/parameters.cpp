#include "train/parameters.hpp"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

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
        const Tensor bucket = at::cat(gradients).to(at::kCPU, at::kFloat);
        group.sum(std::span(bucket.mutable_data_ptr<float>(), bucket.numel()));
        const auto sums = bucket.split_with_sizes(sizes);
        for (std::size_t index = 0; index < sums.size(); ++index)
            gradients[index].copy_(sums[index]);
        gradients.clear();
        sizes.clear();
    }
}

void Parameters::drop_gradients() const {
    for (const auto& [name, weight] : weights_) weight.mutable_grad().reset();
}

}  // namespace tomnn::host
