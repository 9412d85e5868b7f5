#pragma once

#include <boost/core/noncopyable.hpp>
#include <string_view>

#include "nn/reference.hpp"
#include "tomnn/nn/stack.hpp"

namespace tomnn::nn {

/// Stands between a Stack's blocks and their Pass. While it does, every tensor has a row for each
/// token of the batch, and operations arrive at once, in the order of the model's code.
class Interceptor {
  public:
    virtual ~Interceptor() = default;

    /// Before each layer, and after the last.
    virtual void enter(std::int64_t /*layer*/) {}
    virtual Tensor tap(std::string_view /*name*/, const Tensor& x) { return x; }
    virtual Tensor attend(const Tensor& qkv, const Batch& batch, Heads heads,
                          const Placing& placing) {
        return attend_at_tokens(qkv, batch, heads, placing, {});
    }
    virtual Tensor convolve(const Tensor& x, const Tensor& weight, const Batch& batch) {
        return short_convolution(x, weight, batch);
    }
    /// `at_once` gives what the steps would over the whole batch.
    virtual Tensor recur(const Tensor& /*x*/, const reference::Steps& /*steps*/,
                         const std::function<Tensor()>& at_once) {
        return at_once();
    }
    /// The model crosses tokens in a way of its own.
    virtual void note_unknown_operation() {}
};

/// Puts one in place for as long as it lives.
class Interception : boost::noncopyable {
  public:
    Interception(Stack& stack, Interceptor& interceptor);
    ~Interception();

  private:
    Stack& stack_;
};

}  // namespace tomnn::nn
