#include "nn/stack/state_counter.hpp"

#include <ATen/ATen.h>
#include <c10/util/accumulate.h>

#include "nn/stack/interceptor.hpp"

namespace tomnn::nn {
namespace {

struct StateCounter : Interceptor {
    explicit StateCounter(std::int64_t length) : length(length) {}

    Tensor attend(const Tensor& qkv, const Batch& batch, Heads heads,
                  const Placing& placing) override {
        count.numbers += 2 * heads.kv_count * heads.width * placing.reach(length);
        return Interceptor::attend(qkv, batch, heads, placing);
    }
    Tensor convolve(const Tensor& x, const Tensor& weight, const Batch& batch) override {
        count.numbers += (weight.size(0) - 1) * weight.size(1);
        return Interceptor::convolve(x, weight, batch);
    }
    Tensor recur(const Tensor& /*x*/, const reference::Steps& steps,
                 const std::function<Tensor()>& at_once) override {
        count.numbers += c10::multiply_integers(steps.state_shape);
        return at_once();
    }
    void note_unknown_operation() override { ++count.unknown_operations; }

    std::int64_t length;
    StateCount count;
};

}  // namespace

StateCount count_state(Model& model, std::int64_t length) {
    Stack& stack = *model.inner_stack();
    const Tensor zero = at::zeros({1}, stack.parameters().at(0).options().dtype(at::kLong));
    const Tensor starts = at::cat({zero, zero + 1});
    StateCounter counter(length);
    const Interception interception(stack, counter);
    const at::NoGradGuard no_gradient;
    model.forward({.rows = 1,
                   .length = 1,
                   .tokens = zero,
                   .positions = zero,
                   .previous = zero - 1,
                   .ends = zero + 1,
                   .slots = zero,
                   .row_starts = starts,
                   .readouts = zero,
                   .readout_starts = starts});
    return counter.count;
}

}  // namespace tomnn::nn
