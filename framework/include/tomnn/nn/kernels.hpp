#pragma once

// Differentiable operations on [tokens, width] tensors. For fp32 on a CPU each is one fused,
// vectorised and threaded kernel in both directions; anywhere else it is plain LibTorch.

#include <cstdint>
#include <functional>

#include "tomnn/nn/batch.hpp"

namespace tomnn::nn {

struct Heads {
    std::int64_t count;
    std::int64_t kv_count;  ///< fewer than `count` for grouped-query attention
    std::int64_t width;     ///< of one head
};

/// x [tokens, in] times the transpose of weight [out, in], plus an optional `addend`: a bias
/// [out] or a residual [tokens, out].
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& addend = {});
Tensor rms_norm(const Tensor& x, const Tensor& weight, double epsilon);
/// silu(gate) * up, from [tokens, gate | up].
Tensor swiglu(const Tensor& gate_and_up);
/// In the tanh form that GPT-2 uses.
Tensor gelu(const Tensor& x);
/// Rows of `table`, as [indices.numel(), width].
Tensor gather(const Tensor& table, const Tensor& indices);
/// x plus, per channel, the sum over i of weight[i] times the token i places back.
Tensor short_convolution(const Tensor& x, const Tensor& weight, const Batch& batch);
/// The convolution of Mamba and DeltaNet: SiLU of that sum alone, and of an optional `bias`.
Tensor silu_convolution(const Tensor& x, const Tensor& weight, const Tensor& bias,
                        const Batch& batch);

/// layer(x). If the batch asks for checkpointing, the layer's activations are dropped and it runs
/// again in the backward pass. It gets the same random numbers from LibTorch both times, and may
/// refer to `batch`.
Tensor checkpointed(const Batch& batch, const Tensor& x,
                    std::function<Tensor(const Tensor&)> layer);

}  // namespace tomnn::nn
