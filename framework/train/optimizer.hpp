#pragma once

#include "train/muon.hpp"

namespace tomnn::host {

/// Linear warm-up, then train.schedule. `step` counts from 0.
double learning_rate_at(const TrainOptions& train, std::int64_t step, std::int64_t steps);

/// As in PyTorch, with weight decay on matrices only. On a CPU one fused pass updates all weights.
class AdamW {
  public:
    /// The first two must outlive it. It leaves alone the weights that are named in `others`.
    AdamW(const Parameters& parameters, const TrainOptions& train, const NamedTensors& others = {});

    /// Makes update number `step` + 1.
    void update(std::int64_t step, double learning_rate, const Clipping& clipping);
    /// The moments, as first_moment.<parameter> and second_moment.<parameter>.
    NamedTensors state() const;

  private:
    struct Slot {
        Tensor weight, first, second;  ///< undefined for a weight that is left alone
        bool decays;
    };
    void update_fused(double count, double learning_rate, double gradient_scale);
    void update_anywhere(double count, double learning_rate, const Clipping& clipping);

    const Parameters& parameters_;
    const TrainOptions& train_;
    std::vector<Slot> slots_;
};

/// train.optimizer: AdamW alone, or Muon on the model's matrices and AdamW on the rest.
class Optimizer {
  public:
    Optimizer(const Parameters& parameters, const TrainOptions& train, const nn::Model& model);

    void update(std::int64_t step, double learning_rate, const Clipping& clipping);
    NamedTensors state() const;

  private:
    NamedTensors matrices_;
    Muon muon_;
    AdamW adamw_;
};

}  // namespace tomnn::host
