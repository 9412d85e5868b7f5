#pragma once

// Each operation of kernels.hpp in plain LibTorch: what runs on a GPU, and what the tests compare
// the fused kernels with.

#include "tomnn/nn/kernels.hpp"

namespace tomnn::nn::reference {

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& addend);
Tensor rms_norm(const Tensor& x, const Tensor& weight, double epsilon);
Tensor swiglu(const Tensor& gate_and_up);
Tensor gelu(const Tensor& x);
Tensor gather(const Tensor& table, const Tensor& indices);
Tensor short_convolution(const Tensor& x, const Tensor& weight, const Batch& batch);
Tensor attention(const Tensor& qkv, const Batch& batch, Heads heads, const Tensor& rotary);
Tensor attention_at_readouts(const Tensor& queries, const Tensor& keys_and_values,
                             const Batch& batch, Heads heads, const Tensor& rotary);

}  // namespace tomnn::nn::reference
