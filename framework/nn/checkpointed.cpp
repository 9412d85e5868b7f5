#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include <mutex>

#include "nn/fused.hpp"
#include "nn/precision.hpp"
#include "tomnn/nn/kernels.hpp"

namespace tomnn::nn {
namespace {

/// Of the generator that dropout draws from. The meta device has none.
Tensor random_state(c10::Device device) {
    if (device.is_meta()) return {};
    at::Generator generator = at::globalContext().defaultGenerator(device);
    const std::scoped_lock lock(generator.mutex());
    return generator.get_state();
}

void set_random_state(c10::Device device, const Tensor& state) {
    if (!state.defined()) return;
    at::Generator generator = at::globalContext().defaultGenerator(device);
    const std::scoped_lock lock(generator.mutex());
    generator.set_state(state);
}

}  // namespace

Tensor checkpointed(const Batch& batch, const Tensor& x,
                    std::function<Tensor(const Tensor&)> layer) {
    if (!batch.checkpoint || !at::GradMode::is_enabled() || !x.requires_grad()) return layer(x);
    const Precision precision = PrecisionScope::current();
    const Tensor randomness = random_state(x.device());
    Tensor output;
    {
        const at::NoGradGuard keep_nothing;
        output = layer(x);
    }
    return record(output, {x}, 1,
                  [layer = std::move(layer), precision, randomness](const Tensor& gradient,
                                                                    const Tensors& saved) {
                      const Tensor input = saved[0].detach().requires_grad_();
                      const Tensor again = [&] {
                          const at::AutoGradMode keep_all(true);
                          const PrecisionScope scope(precision, input.device());
                          const Tensor resumed = random_state(input.device());
                          set_random_state(input.device(), randomness);
                          Tensor result = layer(input);
                          set_random_state(input.device(), resumed);
                          return result;
                      }();
                      torch::autograd::backward({again},
                                                {gradient});  // also reaches the layer's parameters
                      return Tensors{input.grad()};
                  });
}

}  // namespace tomnn::nn
