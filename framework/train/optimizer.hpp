#pragma once

#include "train/parameters.hpp"

namespace tomnn::host {

/// Linear warm-up, then cosine decay. `step` counts from 0.
double learning_rate_at(const TrainOptions& train, std::int64_t step, std::int64_t steps);

/// As in PyTorch, with weight decay on matrices only. On a CPU one fused pass updates all weights.
class AdamW {
  public:
    /// Both must outlive it.
    AdamW(const Parameters& parameters, const TrainOptions& train);

    /// Makes update number `step` + 1.
    void update(std::int64_t step, double learning_rate, const Clipping& clipping);
    /// The moments, as first_moment.<parameter> and second_moment.<parameter>.
    NamedTensors state() const;

  private:
    struct Slot {
        Tensor weight, first, second;
        bool decays;
    };
    void update_fused(double count, double learning_rate, double gradient_scale);
    void update_anywhere(double count, double learning_rate, const Clipping& clipping);

    const Parameters& parameters_;
    const TrainOptions& train_;
    std::vector<Slot> slots_;
};

}  // namespace tomnn::host
