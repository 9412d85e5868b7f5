#pragma once

// What stands behind nn::Pass.

#include "nn/stack/interceptor.hpp"

namespace tomnn::nn {

using Operation = std::function<Tensor(const Tensor&, const Batch&)>;

class StackPass : public Pass, public std::enable_shared_from_this<StackPass> {
  public:
    /// `distinct` are the rows of every tensor that a model sees. `interceptor` may be null.
    StackPass(Batch batch, DistinctTokens distinct, double dropout,
              std::function<Placing(Heads)> placing, Interceptor* interceptor)
        : batch_(std::move(batch)),
          distinct_(std::move(distinct)),
          dropout_(dropout),
          placing_(std::move(placing)),
          interceptor_(interceptor) {}

    States attend(const States& qkv, Heads heads) const override;
    States convolve(const States& x, const Tensor& weight) const override;
    Tensor scan(const Tensor& decay, const Tensor& input) const override;
    Tensor recur(const Tensor& input, at::IntArrayRef state_shape, const Cell& cell) const override;
    Tensor across(const Tensor& x, const Operation& operation) const override;
    States tap(std::string_view name, const States& x) const override;
    States dropout(const States& x) const override;
    Tensor positions() const override { return distinct_.pick(batch_.positions); }

    /// A fused recurrence, which `steps` gives token by token for the cache.
    Tensor recurrence(const Tensor& x, const Operation& operation,
                      const std::function<reference::Steps()>& steps) const;

  private:
    /// `operation`, on a row for each token of the batch.
    Tensor on_all_tokens(const Tensor& x, const Operation& operation) const;

    Batch batch_;
    DistinctTokens distinct_;
    double dropout_;
    std::function<Placing(Heads)> placing_;
    Interceptor* interceptor_;
};

}  // namespace tomnn::nn
