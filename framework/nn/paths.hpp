#pragma once

#include <span>
#include <vector>

#include "tomnn/nn/batch.hpp"

namespace tomnn::nn {

/// A batch's trees as two grids of plain sequences, which a library's recurrence can take. A trunk
/// goes from a root to the first fork, and a branch from there to a leaf. Time is the first index
/// of each grid, and a short sequence is padded with token 0.
struct Paths {
    /// Without `fork`, for a layer that cannot go on from a state, every leaf has a trunk of its
    /// own and there are no branches.
    Paths(std::span<const std::int64_t> previous, bool fork, c10::Device device);

    Tensor trunks;    ///< [longest, trunks]: tokens
    Tensor lengths;   ///< [trunks]
    Tensor branches;  ///< [longest, branches]: tokens
    Tensor forks;     ///< [branches]: the place of each one's fork in the flattened trunks
    Tensor places;    ///< [tokens]: a place of each, in the flattened trunks and then branches
};

/// In a copy that a GPU queues, and nobody waits for.
Tensor send_to(c10::Device device, const std::vector<std::int64_t>& indices);

}  // namespace tomnn::nn
