#pragma once

#include "tomnn/nn/batch.hpp"

namespace tomnn::nn {

/// The sum of the rows' cross-entropies, over `divisor`. On a CPU one pass over the logits gives
/// their gradient too.
Tensor cross_entropy(const Tensor& logits, const Tensor& targets, double divisor);

}  // namespace tomnn::nn
