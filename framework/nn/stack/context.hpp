#pragma once

// What stands behind nn::Pass.

#include "nn/attention.hpp"
#include "tomnn/nn/pass.hpp"

namespace tomnn::nn {

struct Pass::Context {
    Batch batch;
    DistinctTokens distinct;  ///< the rows of every tensor that a model sees
    double dropout;
    std::function<Placing(Heads)> placing;
};

}  // namespace tomnn::nn
