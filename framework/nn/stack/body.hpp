#pragma once

// What stands behind nn::Design and nn::Stack.

#include <map>
#include <vector>

#include "nn/attention.hpp"
#include "tomnn/nn/stack.hpp"

namespace tomnn::nn {

enum class Positions : std::uint8_t { none, rotary, alibi, learned };

struct Design::Choices {
    MakeBlock make_block;
    Positions positions = Positions::none;
    double rotary_base = 0;
    std::int64_t least_positions = 0;
    bool layer_norm = false;
    std::int64_t layers = 0;  ///< 0 for model.layers
    std::int64_t loops = 1;
    double dropout = 0;
};

struct Weights {
    Tensor embedding;
    Tensor positions;  ///< undefined unless they are learned
    std::vector<std::shared_ptr<Block>> blocks;
};

struct Stack::Body : Weights {
    /// [readouts, width]. If `states` is given, it gets each block's input at the read-outs.
    Tensor run(const Batch& batch, bool training, std::vector<Tensor>* states);
    States embed(const Batch& batch, const DistinctTokens& distinct) const;
    Placing placing(Heads heads, std::int64_t length);

    Design::Choices design;
    std::function<States(const States&)> norm;
    Tensor head;                                           ///< the embedding, when tied
    std::map<std::int64_t, Tensor> rotary_tables, slopes;  ///< by the width and the number of heads
    Tensor (*slopes_for)(std::int64_t heads) = alibi_slopes;
    Interceptor* interceptor = nullptr;
};

/// Adjusts drawn weights to the "local" start, and remarks on what the design cannot have of it.
void start_locally(const Weights& weights, const Design::Choices& design, const Settings& settings);

/// Whether a model is being built or run only to find its cost, so that its values do not matter.
bool sketching();

}  // namespace tomnn::nn
