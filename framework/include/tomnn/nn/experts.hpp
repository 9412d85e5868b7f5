#pragma once

#include <vector>

#include "tomnn/nn/parts.hpp"

namespace tomnn::nn {

/// A sparse mixture of SwiGLU experts, as in Mixtral. A token goes to its `active` likeliest
/// experts, whose weights add up to 1. A single one keeps its probability as its weight, as in the
/// Switch Transformer, or the router would get no gradient.
///
/// Training adds `balance` times that paper's loss, which is 1 where all experts are used alike. It
/// logs that loss as `expert_balance`, and the busiest expert's share as `busiest_expert`.
struct Experts : FeedForward {
    Experts(const ModelSetup& setup, std::int64_t count, std::int64_t active, double balance);
    States forward(const States& x, const Pass& pass) override;

    std::int64_t active;
    double balance;
    Linear& router;
    std::vector<SwiGlu*> experts;
};

}  // namespace tomnn::nn
