#pragma once

#include <cstdint>

#include "tomnn/nn/batch.hpp"

namespace tomnn::nn {

/// Where rows of a packed batch begin with the same words, a causal model has the same states.
/// These are the batch's tokens without such repeats, so that layers can work out each state once.
struct DistinctTokens {
    /// Keeps every token.
    DistinctTokens() = default;
    /// This too keeps every token where a small `model_width` has too few repeats to gain, and
    /// on a GPU, where reading the batch would make the host wait.
    DistinctTokens(const Batch& batch, std::int64_t model_width);

    /// From [tokens, ...] to [distinct, ...].
    Tensor pick(const Tensor& per_token) const;
    /// From [distinct, ...] to [tokens, ...].
    Tensor spread(const Tensor& per_distinct) const;

    // These are undefined when every token is kept.
    Tensor firsts;        ///< [distinct]: the token at which each first occurs, in rising order
    Tensor first_starts;  ///< [rows + 1], into `firsts`
    Tensor places;        ///< [tokens], into `firsts`
};

}  // namespace tomnn::nn
