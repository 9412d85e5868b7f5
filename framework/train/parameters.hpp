#pragma once

#include <functional>

#include "model/loaded_model.hpp"
#include "system/process_group.hpp"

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

/// A model's trainable weights, and what is done to all their gradients whatever the optimiser.
class Parameters {
  public:
    using Named = std::vector<std::pair<std::string, Tensor>>;
    /// A piece of weight number `weight`, for a thread to work on.
    struct Chunk {
        std::size_t weight;
        std::int64_t start, size;
    };
    using VisitChunk = std::function<void(std::size_t number, const Chunk&, const float* gradient)>;

    explicit Parameters(Named weights);

    const Named& weights() const { return weights_; }
    /// Whether the CPU's fused kernels can work on them, through each_chunk().
    bool fused() const;
    void each_chunk(const VisitChunk& visit) const;

    /// Gives every weight a gradient, which is the sum over the ranks.
    void all_reduce_gradients(ProcessGroup& group) const;
    /// By the norm of all gradients, as PyTorch does; 0 for no clipping. From the first norm that
    /// is not finite it has every update skipped, so that the weights stay as they last were good.
    Clipping clip_gradients(double largest_norm);
    void drop_gradients() const;

  private:
    Named weights_;
    std::vector<Chunk> chunks_;
    bool plain_floats_ = true, diverged_ = false;
    Tensor diverged_on_device_;
};

}  // namespace tomnn::host
