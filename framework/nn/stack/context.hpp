#pragma once

// What stands behind nn::Pass.

#include "nn/stack/interceptor.hpp"

namespace tomnn::nn {

using Operation = std::function<Tensor(const Tensor&, const Batch&)>;

struct Pass::Context {
    /// `operation`, on a row for each token of the batch.
    Tensor across(const Tensor& x, const Operation& operation) const;
    /// The same for a recurrence, which `steps` gives token by token.
    Tensor recurrence(const Tensor& x, const Operation& operation,
                      const std::function<reference::Steps()>& steps) const;

    Batch batch;
    DistinctTokens distinct;  ///< the rows of every tensor that a model sees
    double dropout;
    std::function<Placing(Heads)> placing;
    Interceptor* interceptor;  ///< or null
};

}  // namespace tomnn::nn
