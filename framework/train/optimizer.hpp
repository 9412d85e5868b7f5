#pragma once

#include <cstdint>
#include <vector>

#include "model/network.hpp"
#include "system/collective.hpp"

namespace tomnn::host {

/// Linear warm-up, then cosine decay. `step` counts from 0.
double learning_rate_at(const TrainOptions& train, std::int64_t step, std::int64_t steps);

/// AdamW with clipping, as in PyTorch. On a CPU one fused pass updates all parameters.
class AdamW {
  public:
    AdamW(const std::vector<std::pair<std::string, Tensor>>& parameters, const TrainOptions& train);

    /// Replaces each gradient with its sum over the ranks.
    void share_gradients(Collective& job);
    /// Makes update number `step` + 1, drops the gradients and returns their norm. From the first
    /// norm that is not finite, it changes nothing. It never waits for a GPU.
    Tensor update(std::int64_t step, double learning_rate);

    /// The moments, as first_moment.<parameter> and second_moment.<parameter>.
    NamedTensors state() const;

  private:
    struct Slot {
        std::string name;
        Tensor weight, first, second;
        bool decays;
    };
    struct Chunk {
        std::size_t slot;
        std::int64_t start, size;
    };
    void complete_gradients();
    Tensor update_on_cpu(double count, double learning_rate);
    Tensor update_anywhere(double count, double learning_rate);

    std::vector<Slot> slots_;
    std::vector<Chunk> chunks_;
    std::vector<float> squares_;  // per chunk
    bool fusable_ = true;
    bool diverged_ = false;
    Tensor diverged_on_device_;
    double beta1_, beta2_, epsilon_, weight_decay_, clip_norm_;
};

}  // namespace tomnn::host
