#pragma once

// What stands behind nn::Stack.

#include <map>
#include <vector>

#include "nn/attention.hpp"
#include "tomnn/nn/stack.hpp"

namespace tomnn::nn {

class Interceptor;
class StackPass;

using Scalars = std::map<std::string, std::vector<Tensor>>;

struct Weights {
    Tensor embedding;
    Tensor positions;  ///< undefined unless they are learned
    std::vector<std::shared_ptr<Block>> blocks;
};

struct Stack::Body : Weights {
    explicit Body(Design design) : design(std::move(design)) {}

    /// One run of a block.
    struct Visit {
        std::int64_t block, iteration;
        bool opens_iteration, closes_iteration;
    };
    /// Is shown what enters each visit, and what leaves it, at the read-outs.
    using Observer = std::function<void(const Visit&, const Tensor& input, const Tensor& output)>;

    /// [readouts, width]
    Tensor run(const Batch& batch, bool training, const Observer& observe = {});
    /// At `rows`, if those are defined. What the block adds to the loss goes to `losses`.
    Tensor advance(const Visit& visit, States x, const std::shared_ptr<StackPass>& pass,
                   const Batch& batch, const Tensor& rows);
    /// For that Batch::step.
    std::vector<Visit> visits(std::int64_t step) const;
    States embed(const Batch& batch, const DistinctTokens& distinct) const;
    Placing placing(Heads heads, std::int64_t length);

    Design design;
    std::function<States(const States&)> norm;
    Tensor head;                                           ///< the embedding, when tied
    std::map<std::int64_t, Tensor> rotary_tables, slopes;  ///< by the width and the number of heads
    Tensor (*slopes_for)(std::int64_t heads) = alibi_slopes;
    bool has_wide_recurrences = false;  ///< whose inputs are several times the width
    Interceptor* interceptor = nullptr;
    Random loop_counts{0};
    std::vector<Tensor> losses;  ///< of the last pass, as are these:
    Scalars scalars;
};

/// Adjusts drawn weights to the "local" start, and remarks on what the design cannot have of it.
/// `rotary_base` is 0 without rotary positions.
void start_locally(const Weights& weights, double rotary_base, const Settings& settings);

}  // namespace tomnn::nn
