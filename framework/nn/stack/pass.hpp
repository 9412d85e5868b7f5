#pragma once

// What stands behind nn::Pass.

#include "nn/stack/body.hpp"
#include "nn/stack/interceptor.hpp"

namespace tomnn::nn {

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

    States attend(const States& qkv, Heads heads, const Locality& locality) const override;
    States convolve(const States& x, const Tensor& weight) const override;
    Tensor scan(const Tensor& decay, const Tensor& input) const override;
    Tensor recur(const Tensor& input, at::IntArrayRef state_shape, const Cell& cell,
                 const Operation& at_once) const override;
    Tensor across(const Tensor& x, const Operation& operation) const override;
    States tap(std::string_view name, const States& x) const override;
    States dropout(const States& x) const override;
    Tensor positions() const override { return distinct_.pick(batch_.positions); }
    std::int64_t step() const override { return batch_.step; }
    std::int64_t iteration() const override { return iteration_; }
    Tensor mean(const Tensor& x) const override;
    void add_loss(const Tensor& loss) const override;
    void log(std::string_view name, const Tensor& value) const override;

    void set_iteration(std::int64_t iteration) { iteration_ = iteration; }
    /// What has been added since the last call; undefined for nothing.
    Tensor take_loss() { return std::exchange(loss_, {}); }
    Scalars take_scalars() { return std::exchange(scalars_, {}); }

    /// A fused recurrence, which `steps` gives token by token for the cache.
    Tensor recurrence(const Tensor& x, const Operation& operation,
                      const std::function<reference::Steps()>& steps) const;

  private:
    /// `operation`, on a row for each token of the batch.
    Tensor on_all_tokens(const Tensor& x, const Operation& operation) const;
    /// Attentions with the same heads and window share what the plain version works out.
    Placing placing_for(Heads heads, const Locality& locality) const;

    Batch batch_;
    DistinctTokens distinct_;
    double dropout_;
    std::function<Placing(Heads)> placing_;
    Interceptor* interceptor_;
    std::int64_t iteration_ = 0;
    mutable std::map<std::array<std::int64_t, 3>, Placing> placings_;
    mutable Tensor loss_;
    mutable Scalars scalars_;
};

}  // namespace tomnn::nn
