#pragma once

#include <functional>

#include "model/loaded_model.hpp"
#include "system/process_group.hpp"

namespace tomnn::host {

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
    std::size_t chunk_count() const { return chunks_.size(); }
    void each_chunk(const VisitChunk& visit) const;

    /// Gives every weight a gradient, which is the sum over the ranks.
    void all_reduce_gradients(ProcessGroup& group) const;
    void drop_gradients() const;

  private:
    Named weights_;
    std::vector<Chunk> chunks_;
    bool plain_floats_ = true;
};

}  // namespace tomnn::host
