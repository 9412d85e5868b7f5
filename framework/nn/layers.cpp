#include "tomnn/nn/layers.hpp"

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

}  // namespace tomnn::nn
