#include "tomnn/nn/layers.hpp"

#include <ATen/ATen.h>

namespace tomnn::nn {

Linear::Linear(std::int64_t in, std::int64_t out, bool with_bias)
    : weight(register_parameter("weight", at::empty({out, in}))) {
    if (with_bias) bias = register_parameter("bias", at::zeros({out}));
}

Tensor Linear::forward(const Tensor& x) const { return linear(x, weight, bias); }

Tensor Linear::add_to(const Tensor& residual, const Tensor& x) const {
    return linear(x, weight, bias.defined() ? residual + bias : residual);
}

RmsNorm::RmsNorm(std::int64_t width) : weight(register_parameter("weight", at::ones({width}))) {}

SelfAttention::SelfAttention(std::int64_t width, Heads heads, bool with_bias)
    : heads(heads),
      qkv(register_module(
          "qkv", std::make_shared<Linear>(width, (heads.count + 2 * heads.kv_count) * heads.width,
                                          with_bias))),
      output(register_module(
          "output", std::make_shared<Linear>(heads.count * heads.width, width, with_bias))) {}

Tensor SelfAttention::add_to(const Tensor& residual, const Tensor& x, const Batch& batch,
                             const Tensor& rotary, const DistinctTokens& distinct) const {
    return output->add_to(residual, attention(qkv->forward(x), batch, heads, rotary, distinct));
}

Tensor SelfAttention::add_at_readouts(const Tensor& residual, const Tensor& x, const Batch& batch,
                                      const Tensor& rotary, const DistinctTokens& distinct) const {
    const std::array sizes{heads.count * heads.width, 2 * heads.kv_count * heads.width};
    const auto weights = qkv->weight.split_with_sizes(sizes);
    const auto biases =
        qkv->bias.defined() ? qkv->bias.split_with_sizes(sizes) : std::vector<Tensor>(2);
    const Tensor queries = linear(distinct.read(batch, x), weights[0], biases[0]);
    const Tensor keys_and_values = distinct.spread(linear(x, weights[1], biases[1]));
    const Tensor mixed = attention_at_readouts(queries, keys_and_values, batch, heads, rotary);
    return output->add_to(distinct.read(batch, residual), mixed);
}

SwiGlu::SwiGlu(std::int64_t width, std::int64_t hidden)
    : gate_up(register_module("gate_up", std::make_shared<Linear>(width, 2 * hidden))),
      down(register_module("down", std::make_shared<Linear>(hidden, width))) {}

Tensor SwiGlu::add_to(const Tensor& residual, const Tensor& x) const {
    return down->add_to(residual, swiglu(gate_up->forward(x)));
}

}  // namespace tomnn::nn
