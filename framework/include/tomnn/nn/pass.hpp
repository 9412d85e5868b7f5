#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "tomnn/nn/kernels.hpp"
#include "tomnn/nn/recurrences.hpp"
#include "tomnn/nn/states.hpp"

namespace tomnn::nn {

/// One forward pass of a Stack. Only its operations may cross from token to token: each follows
/// the trees of the batch, so a model that uses no others is causal and encodes a scene once. How
/// many rows "tokens" stands for, and in what order, is the pass's business. Since API 1.2.
class Pass {
  public:
    /// Causal attention with the stack's positions, from [tokens, queries | keys | values].
    States attend(const States& qkv, Heads heads) const;
    /// x plus, per channel, the sum over i of weight[i] times the token i places back. An undefined
    /// weight leaves x as it is.
    States convolve(const States& x, const Tensor& weight) const;
    /// h = decay * h[the token before] + input
    Tensor scan(const Tensor& decay, const Tensor& input) const;
    /// Any recurrence, in plain LibTorch: see nn::recur.
    Tensor recur(const Tensor& input, at::IntArrayRef state_shape, const Cell& cell) const;
    /// Any other causal operation. It is given x with a row for each token of the batch. A model
    /// that calls this writes long answers without a cache.
    Tensor across(const Tensor& x,
                  const std::function<Tensor(const Tensor&, const Batch&)>& operation) const;

    /// x, unless an evaluator reads or changes it under that name: see inside.hpp. Since API 1.3.
    States tap(std::string_view name, const States& x) const;
    /// With the stack's rate, and only in training.
    States dropout(const States& x) const;
    /// [tokens]: how many tokens precede each in its own question.
    Tensor positions() const;

    struct Context;
    explicit Pass(std::shared_ptr<Context> context) : context_(std::move(context)) {}
    Context& context() const { return *context_; }

  private:
    std::shared_ptr<Context> context_;
};

}  // namespace tomnn::nn
