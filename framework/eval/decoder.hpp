#pragma once

// A model on token ids: what it writes after them, and what it makes of given ones.

#include <functional>
#include <span>

#include "model/loaded_model.hpp"

namespace tomnn::host {

/// Stands in for LoadedModel::logits. It is told whose each row of the batch is.
using Forward = std::function<Tensor(const nn::Batch&, std::span<const std::size_t> owners)>;

/// What the model makes of each target of some branches, in order.
struct Readings {
    std::vector<float> log_probabilities;
    std::vector<std::int64_t> favourites;  ///< the likeliest token in its place
};

class Decoder {
  public:
    /// With `forward`, a tree's owner is its place in a call, and nothing is cached.
    Decoder(const LoadedModel& network, const Vocabulary& vocabulary, PassLimits limits,
            Forward forward = {});

    /// For each branch, the likeliest token again and again: up to and with `end`, but no more than
    /// its limit, which is at least 1.
    std::vector<std::vector<std::int64_t>> write(const std::vector<Tree>& prompts,
                                                 std::span<const std::int64_t> limits,
                                                 std::int64_t end);
    Readings read(const std::vector<Tree>& trees);

  private:
    LabelledBatch pack(const std::vector<Tree>& trees);
    Tensor logits(const nn::Batch& batch, std::span<const std::size_t> owners) const;

    const LoadedModel& network_;
    PassLimits limits_;
    Batcher batcher_;
    Forward forward_;
};

}  // namespace tomnn::host
