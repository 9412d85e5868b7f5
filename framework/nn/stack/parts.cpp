#include "tomnn/nn/parts.hpp"

#include <ATen/ATen.h>

namespace tomnn::nn {

Linear::Linear(std::int64_t in, std::int64_t out, bool with_bias)
    : weight(register_parameter("weight", at::empty({out, in}))) {
    if (with_bias) bias = register_parameter("bias", at::zeros({out}));
}

RmsNorm::RmsNorm(std::int64_t width) : weight(register_parameter("weight", at::ones({width}))) {}

SwiGlu::SwiGlu(std::int64_t width, std::int64_t hidden)
    : gate_up(register_module("gate_up", std::make_shared<Linear>(width, 2 * hidden))),
      down(register_module("down", std::make_shared<Linear>(hidden, width))) {}

Tensor Part::add_convolution(std::int64_t reach) {
    return reach == 0 ? Tensor()
                      : register_parameter("convolution", at::empty({reach + 1, shape.width}));
}

LayerNorm::LayerNorm(std::int64_t width)
    : weight(register_parameter("weight", at::ones({width}))),
      bias(register_parameter("bias", at::zeros({width}))) {}

States LayerNorm::operator()(const States& x) const {
    return per_token(x, [this](const Tensor& values) {
        return at::layer_norm(values, weight.sizes(), weight, bias, epsilon);
    });
}

}  // namespace tomnn::nn
