#pragma once

#include <functional>
#include <string_view>

#include "tomnn/nn/kernels.hpp"
#include "tomnn/nn/recurrences.hpp"
#include "tomnn/nn/states.hpp"

namespace tomnn::nn {

/// One forward pass of a Stack. Only its operations may cross from token to token: each follows
/// the trees of the batch, so a model that uses no others is causal and encodes a scene once. How
/// many rows "tokens" stands for, and in what order, is up to the pass.
class Pass {
  public:
    virtual ~Pass() = default;

    /// Causal attention with the stack's positions, from [tokens, queries | keys | values].
    virtual States attend(const States& qkv, Heads heads) const = 0;
    /// x plus, per channel, the sum over i of weight[i] times the token i places back. An undefined
    /// weight leaves x as it is.
    virtual States convolve(const States& x, const Tensor& weight) const = 0;
    /// h = decay * h[the token before] + input
    virtual Tensor scan(const Tensor& decay, const Tensor& input) const = 0;
    /// Any recurrence, in plain LibTorch: see nn::recur.
    virtual Tensor recur(const Tensor& input, at::IntArrayRef state_shape,
                         const Cell& cell) const = 0;
    /// Any other causal operation. It is given x with a row for each token of the batch. A model
    /// that calls this writes long answers without a cache.
    virtual Tensor across(
        const Tensor& x,
        const std::function<Tensor(const Tensor&, const Batch&)>& operation) const = 0;

    /// x, unless an evaluator reads or changes it under that name: see inside.hpp.
    virtual States tap(std::string_view name, const States& x) const = 0;
    /// With the stack's rate, and only in training.
    virtual States dropout(const States& x) const = 0;
    /// [tokens]: how many tokens precede each in its own question.
    virtual Tensor positions() const = 0;
};

}  // namespace tomnn::nn
