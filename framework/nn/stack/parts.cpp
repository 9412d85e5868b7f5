#include "tomnn/nn/parts.hpp"

#include <ATen/ATen.h>

namespace tomnn::nn {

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
