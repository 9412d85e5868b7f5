#pragma once

#include <functional>
#include <string_view>

#include "tomnn/nn/kernels.hpp"
#include "tomnn/nn/recurrences.hpp"
#include "tomnn/nn/states.hpp"

namespace tomnn::nn {

/// How attention treats the distance from a token back to another, which is 0 to itself.
struct Locality {
    std::int64_t window = 0;  ///< a token sees only distances below this; 0 for all
    /// [heads, distances], added to the scores, with a gradient. The last holds for any beyond.
    Tensor bias = {};
};

/// From a row for each token of the batch to the same.
using Operation = std::function<Tensor(const Tensor&, const Batch&)>;

/// One forward pass of a Stack. Only its operations may cross from token to token: each follows
/// the trees of the batch, so a model that uses no others is causal and encodes a scene once. How
/// many rows "tokens" stands for, and in what order, is up to the pass.
class Pass {
  public:
    virtual ~Pass() = default;

    /// Causal attention with the stack's positions, from [tokens, queries | keys | values].
    virtual States attend(const States& qkv, Heads heads, const Locality& locality = {}) const = 0;
    /// x plus, per channel, the sum over i of weight[i] times the token i places back. An undefined
    /// weight leaves x as it is.
    virtual States convolve(const States& x, const Tensor& weight) const = 0;
    /// h = decay * h[the token before] + input
    virtual Tensor scan(const Tensor& decay, const Tensor& input) const = 0;
    /// Any recurrence, in plain LibTorch: see nn::recur. If `at_once` gives the same values faster,
    /// `cell` is left only the cache of decoding.
    virtual Tensor recur(const Tensor& input, at::IntArrayRef state_shape, const Cell& cell,
                         const Operation& at_once = {}) const = 0;
    /// Any other causal operation. A model that calls this writes long answers without a cache.
    virtual Tensor across(const Tensor& x, const Operation& operation) const = 0;

    /// x, unless an evaluator reads or changes it under that name: see inside.hpp.
    virtual States tap(std::string_view name, const States& x) const = 0;
    /// With the stack's rate, and only in training.
    virtual States dropout(const States& x) const = 0;
    /// [tokens]: how many tokens precede each in its own question.
    virtual Tensor positions() const = 0;
    /// See Batch::step.
    virtual std::int64_t step() const = 0;
    /// Of the stack's loops, from 0. It is 0 in the prelude, and their count in the coda.
    virtual std::int64_t iteration() const = 0;

    // For training. No token's state may depend on these.

    /// Of the rows of x, over the tokens of the batch: a row counts for each that it stands for.
    virtual Tensor mean(const Tensor& x) const = 0;
    /// Adds one number to the loss.
    virtual void add_loss(const Tensor& loss) const = 0;
    /// Puts one number in the run's curve. Several of one name are averaged.
    virtual void log(std::string_view name, const Tensor& value) const = 0;
};

}  // namespace tomnn::nn
