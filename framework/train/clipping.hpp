#pragma once

#include "train/parameters.hpp"

namespace tomnn::host {

/// What an optimiser should make of a step's gradients. It applies this in its own pass over them.
struct Clipping {
    Tensor norm;  ///< before clipping
    // Where Parameters::fused():
    double scale = 1;
    bool skip = false;
    // Elsewhere the same as tensors on the device, so that nothing waits for a GPU:
    Tensor divisor = {}, skip_on_device = {};
};

/// Clips by the norm of all gradients, as PyTorch does. From the first norm that is not finite it
/// has every update skipped, so that the weights stay as they last were good.
class GradientClipper {
  public:
    /// 0 for no clipping.
    explicit GradientClipper(double largest_norm) : largest_norm_(largest_norm) {}
    Clipping measure(const Parameters& parameters);

  private:
    double largest_norm_;
    bool diverged_ = false;
    Tensor diverged_on_device_;
};

}  // namespace tomnn::host
