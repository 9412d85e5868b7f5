#include "train/optimizer.hpp"

#include <ATen/ATen.h>

#include <cmath>
#include <numbers>

#include "nn/cpu/table.hpp"

namespace tomnn::host {

double learning_rate_at(const TrainOptions& train, std::int64_t step, std::int64_t steps) {
    const double peak = train.learning_rate;
    const std::int64_t warmup = train.warmup_steps;
    if (step < warmup) return peak * static_cast<double>(step + 1) / static_cast<double>(warmup);
    std::int64_t start = warmup;
    if (train.schedule == "wsd") {
        start = std::max<std::int64_t>(
            warmup, steps - std::llround(train.decay_fraction * static_cast<double>(steps)));
    }
    if (step < start) return peak;
    const double progress = static_cast<double>(step - start) / static_cast<double>(steps - start);
    const double left =
        train.schedule == "cosine" ? (1 + std::cos(std::numbers::pi * progress)) / 2 : 1 - progress;
    return peak * std::lerp(train.decay_to, 1.0, left);
}

AdamW::AdamW(const Parameters& parameters, const TrainOptions& train, const NamedTensors& others)
    : parameters_(parameters), train_(train) {
    for (const auto& [name, weight] : parameters.weights())
        slots_.push_back(others.contains(name) ? Slot()
                                               : Slot{weight, at::zeros_like(weight),
                                                      at::zeros_like(weight), weight.dim() >= 2});
}

void AdamW::update(std::int64_t step, double learning_rate, const Clipping& clipping) {
    const at::NoGradGuard no_gradient;
    const auto count = static_cast<double>(step + 1);
    if (!parameters_.fused()) return update_anywhere(count, learning_rate, clipping);
    if (!clipping.skip) update_fused(count, learning_rate, clipping.scale);
}

void AdamW::update_fused(double count, double learning_rate, double gradient_scale) {
    const nn::cpu::Table* kernels = nn::cpu::active();
    const auto narrow = [](double value) { return static_cast<float>(value); };
    const nn::cpu::AdamWUpdate plain{narrow(gradient_scale),
                                     1,
                                     narrow(1 - train_.beta1),
                                     narrow(train_.beta2),
                                     narrow(1 - train_.beta2),
                                     narrow(learning_rate / (1 - std::pow(train_.beta1, count))),
                                     narrow(1 / std::sqrt(1 - std::pow(train_.beta2, count))),
                                     narrow(train_.epsilon)};
    nn::cpu::AdamWUpdate decaying = plain;
    decaying.decay = narrow(1 - learning_rate * train_.weight_decay);
    parameters_.each_chunk(
        [&](std::size_t /*number*/, const Parameters::Chunk& chunk, const float* gradient) {
            const Slot& slot = slots_[chunk.weight];
            if (!slot.weight.defined()) return;
            const auto part = [&](const Tensor& tensor) {
                return tensor.mutable_data_ptr<float>() + chunk.start;
            };
            kernels->adamw(slot.decays ? decaying : plain, chunk.size, gradient, part(slot.weight),
                           part(slot.first), part(slot.second));
        });
}

void AdamW::update_anywhere(double count, double learning_rate, const Clipping& clipping) {
    const Tensor counter = at::full_like(clipping.norm, count);
    for (const bool decays : {true, false}) {
        std::array<std::vector<Tensor>, 4> lists;
        for (const Slot& slot : slots_) {
            if (!slot.weight.defined() || slot.decays != decays) continue;
            const std::array members{slot.weight, slot.weight.grad(), slot.first, slot.second};
            for (std::size_t list = 0; list < lists.size(); ++list) {
                lists[list].push_back(members[list]);
            }
        }
        if (lists[0].empty()) continue;
        at::_fused_adamw_(lists[0], lists[1], lists[2], lists[3], {},
                          std::vector(lists[0].size(), counter), learning_rate, train_.beta1,
                          train_.beta2, decays ? train_.weight_decay : 0, train_.epsilon,
                          /*amsgrad=*/false,
                          /*maximize=*/false, clipping.divisor, clipping.skip_on_device);
    }
}

NamedTensors AdamW::state() const {
    NamedTensors tensors;
    for (std::size_t number = 0; number < slots_.size(); ++number) {
        if (!slots_[number].weight.defined()) continue;
        const std::string& name = parameters_.weights()[number].first;
        tensors["first_moment." + name] = slots_[number].first;
        tensors["second_moment." + name] = slots_[number].second;
    }
    return tensors;
}

Optimizer::Optimizer(const Parameters& parameters, const TrainOptions& train,
                     const nn::Model& model)
    : matrices_(train.optimizer == "muon" ? matrices_of(parameters, model) : NamedTensors()),
      muon_(matrices_, train),
      adamw_(parameters, train, matrices_) {}

void Optimizer::update(std::int64_t step, double learning_rate, const Clipping& clipping) {
    muon_.update(learning_rate, clipping);
    adamw_.update(step, learning_rate, clipping);
}

NamedTensors Optimizer::state() const {
    NamedTensors tensors = adamw_.state();
    tensors.merge(muon_.state());
    return tensors;
}

}  // namespace tomnn::host
