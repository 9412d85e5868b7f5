#pragma once

// What stands behind nn::Stack.

#include <map>
#include <vector>

#include "nn/attention.hpp"
#include "tomnn/nn/stack.hpp"

namespace tomnn::nn {

class Interceptor;

struct Weights {
    Tensor embedding;
    Tensor positions;  ///< undefined unless they are learned
    std::vector<std::shared_ptr<Block>> blocks;
};

struct Stack::Body : Weights {
    explicit Body(Design design) : design(std::move(design)) {}

    /// [readouts, width]. If `states` is given, it gets each block's input at the read-outs.
    Tensor run(const Batch& batch, bool training, std::vector<Tensor>* states);
    States embed(const Batch& batch, const DistinctTokens& distinct) const;
    std::int64_t depth() const { return design.loops_ * std::ssize(blocks); }
    Placing placing(Heads heads, std::int64_t length);

    Design design;
    std::function<States(const States&)> norm;
    Tensor head;                                           ///< the embedding, when tied
    std::map<std::int64_t, Tensor> rotary_tables, slopes;  ///< by the width and the number of heads
    Tensor (*slopes_for)(std::int64_t heads) = alibi_slopes;
    Interceptor* interceptor = nullptr;
};

/// Adjusts drawn weights to the "local" start, and remarks on what the design cannot have of it.
/// `rotary_base` is 0 without rotary positions.
void start_locally(const Weights& weights, double rotary_base, const Settings& settings);

/// Whether a model is being built or run only to find its cost, so that its values do not matter.
bool sketching();

}  // namespace tomnn::nn
