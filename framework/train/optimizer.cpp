#include "train/optimizer.hpp"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "nn/cpu/table.hpp"

namespace tomnn::host {
namespace {

constexpr std::int64_t chunk_size = 4096;
constexpr double clip_epsilon = 1e-6;  // PyTorch's

}  // namespace

double learning_rate_at(const TrainOptions& train, std::int64_t step, std::int64_t steps) {
    const double peak = train.learning_rate;
    const std::int64_t warmup = train.warmup_steps;
    if (step < warmup) return peak * static_cast<double>(step + 1) / static_cast<double>(warmup);
    const double progress =
        static_cast<double>(step - warmup) / static_cast<double>(steps - warmup);
    return peak * std::lerp(train.decay_to, 1.0, (1 + std::cos(std::numbers::pi * progress)) / 2);
}

AdamW::AdamW(const std::vector<std::pair<std::string, Tensor>>& parameters,
             const TrainOptions& train)
    : beta1_(train.beta1),
      beta2_(train.beta2),
      epsilon_(train.epsilon),
      weight_decay_(train.weight_decay),
      clip_norm_(train.clip_norm) {
    for (const auto& [name, weight] : parameters) {
        for (std::int64_t start = 0; start < weight.numel(); start += chunk_size) {
            chunks_.push_back({slots_.size(), start, std::min(chunk_size, weight.numel() - start)});
        }
        slots_.push_back(
            {name, weight, at::zeros_like(weight), at::zeros_like(weight), weight.dim() >= 2});
        fusable_ = fusable_ && weight.is_cpu() && weight.scalar_type() == at::kFloat &&
                   weight.is_contiguous();
    }
    squares_.resize(chunks_.size());
}

void AdamW::complete_gradients() {
    for (const Slot& slot : slots_) {
        if (!slot.weight.grad().defined()) slot.weight.mutable_grad() = at::zeros_like(slot.weight);
    }
}

void AdamW::share_gradients(Collective& job) {
    if (job.size() == 1 || slots_.empty()) return;
    complete_gradients();
    // In buckets: one message each would be slow for small tensors, and one in all too large.
    constexpr std::int64_t bucket_size = 1 << 24;
    std::vector<Tensor> gradients;
    std::vector<std::int64_t> sizes;
    for (const Slot& slot : slots_) {
        gradients.push_back(slot.weight.grad().view(-1));
        sizes.push_back(slot.weight.numel());
        if (&slot != &slots_.back() && std::reduce(sizes.begin(), sizes.end()) < bucket_size) {
            continue;
        }
        const Tensor bucket = at::cat(gradients).to(at::kCPU, at::kFloat);
        job.sum(std::span(bucket.mutable_data_ptr<float>(), bucket.numel()));
        const auto sums = bucket.split_with_sizes(sizes);
        for (std::size_t index = 0; index < sums.size(); ++index) {
            gradients[index].copy_(sums[index]);
        }
        gradients.clear();
        sizes.clear();
    }
}

Tensor AdamW::update(std::int64_t step, double learning_rate) {
    const at::NoGradGuard no_gradient;
    complete_gradients();
    const auto count = static_cast<double>(step + 1);
    const bool fused = slots_.empty() || (fusable_ && nn::cpu::active() != nullptr);
    Tensor norm =
        fused ? update_on_cpu(count, learning_rate) : update_anywhere(count, learning_rate);
    for (const Slot& slot : slots_) slot.weight.mutable_grad().reset();
    return norm;
}

Tensor AdamW::update_on_cpu(double count, double learning_rate) {
    const nn::cpu::Table* kernels = nn::cpu::active();
    std::vector<const float*> gradients;
    gradients.reserve(slots_.size());
    for (const Slot& slot : slots_) gradients.push_back(slot.weight.grad().const_data_ptr<float>());
    const auto each_chunk = [&](const auto& body) {
        at::parallel_for(0, std::ssize(chunks_), 8, [&](std::int64_t begin, std::int64_t end) {
            for (std::int64_t index = begin; index < end; ++index) {
                body(index, chunks_[index], gradients[chunks_[index].slot] + chunks_[index].start);
            }
        });
    };
    each_chunk([&](std::int64_t index, const Chunk& chunk, const float* gradient) {
        squares_[index] = kernels->sum_of_squares(gradient, chunk.size);
    });
    const double norm = std::sqrt(std::accumulate(squares_.begin(), squares_.end(), 0.0));
    diverged_ = diverged_ || !std::isfinite(norm);
    if (diverged_) return at::scalar_tensor(norm);

    const auto narrow = [](double value) { return static_cast<float>(value); };
    const nn::cpu::AdamWUpdate plain{
        narrow(clip_norm_ > 0 ? std::min(1.0, clip_norm_ / (norm + clip_epsilon)) : 1),
        1,
        narrow(1 - beta1_),
        narrow(beta2_),
        narrow(1 - beta2_),
        narrow(learning_rate / (1 - std::pow(beta1_, count))),
        narrow(1 / std::sqrt(1 - std::pow(beta2_, count))),
        narrow(epsilon_)};
    nn::cpu::AdamWUpdate decaying = plain;
    decaying.decay = narrow(1 - learning_rate * weight_decay_);
    each_chunk([&](std::int64_t /*index*/, const Chunk& chunk, const float* gradient) {
        const Slot& slot = slots_[chunk.slot];
        const auto part = [&](const Tensor& tensor) {
            return tensor.mutable_data_ptr<float>() + chunk.start;
        };
        kernels->adamw(slot.decays ? decaying : plain, chunk.size, gradient, part(slot.weight),
                       part(slot.first), part(slot.second));
    });
    return at::scalar_tensor(norm);
}

Tensor AdamW::update_anywhere(double count, double learning_rate) {
    std::vector<Tensor> all;
    all.reserve(slots_.size());
    for (const Slot& slot : slots_) all.push_back(slot.weight.grad());
    const Tensor norm = at::stack(at::_foreach_norm(all, 2)).norm().to(at::kFloat);
    const Tensor broken = norm.isfinite().logical_not().to(at::kFloat);
    diverged_on_device_ =
        diverged_on_device_.defined() ? at::maximum(diverged_on_device_, broken) : broken;
    const Tensor divisor =
        clip_norm_ > 0 ? ((norm + clip_epsilon) / clip_norm_).clamp_min(1) : at::ones_like(norm);
    const Tensor counter = at::full_like(norm, count);
    for (const bool decays : {true, false}) {
        std::array<std::vector<Tensor>, 4> lists;
        for (const Slot& slot : slots_) {
            if (slot.decays != decays) continue;
            const std::array members{slot.weight, slot.weight.grad(), slot.first, slot.second};
            for (std::size_t list = 0; list < lists.size(); ++list) {
                lists[list].push_back(members[list]);
            }
        }
        if (lists[0].empty()) continue;
        at::_fused_adamw_(lists[0], lists[1], lists[2], lists[3], {},
                          std::vector(lists[0].size(), counter), learning_rate, beta1_, beta2_,
                          decays ? weight_decay_ : 0, epsilon_, /*amsgrad=*/false,
                          /*maximize=*/false, divisor, diverged_on_device_);
    }
    return norm;
}

NamedTensors AdamW::state() const {
    NamedTensors tensors;
    for (const Slot& slot : slots_) {
        tensors["first_moment." + slot.name] = slot.first;
        tensors["second_moment." + slot.name] = slot.second;
    }
    return tensors;
}

}  // namespace tomnn::host
