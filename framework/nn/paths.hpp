#pragma once

#include "tomnn/nn/batch.hpp"

namespace tomnn::nn {

/// A batch's trees as two grids of plain sequences, which a library's recurrence can take. A trunk
/// goes from a root to the first fork, and a branch from there to a leaf. Time is the first index
/// of each grid, and a short sequence is padded with token 0.
struct Paths {
    /// On a GPU it waits once, for the shape of the trees. Without `fork`, for a layer that cannot
    /// go on from a state, every leaf has a trunk of its own and there are no branches.
    explicit Paths(const Batch& batch, bool fork = true);

    Tensor trunks;    ///< [longest, trunks]: tokens
    Tensor branches;  ///< [longest, branches]: tokens
    Tensor forks;     ///< [branches]: the place of each one's fork in the flattened trunks
    Tensor places;    ///< [tokens]: a place of each, in the flattened trunks and then branches
};

}  // namespace tomnn::nn
