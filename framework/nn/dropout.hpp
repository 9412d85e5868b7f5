#pragma once

#include <ATen/core/Tensor.h>

namespace tomnn::nn {

/// As at::dropout in training, whose draws on a CPU would take a third of a small model's step.
/// There this takes one number from LibTorch's generator, and keeps no mask for the backward pass.
at::Tensor dropout(const at::Tensor& input, double rate);

}  // namespace tomnn::nn
