#pragma once

// Differentiable operations on [tokens, width] tensors. For fp32 on a CPU each is one fused,
// vectorised and threaded kernel in both directions; anywhere else it is plain LibTorch.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tomnn/nn/batch.hpp"
#include "tomnn/nn/distinct.hpp"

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

/// [positions, 2, head width]: the cosines and signed sines that attention() takes. It turns
/// channel i with channel i + width / 2, as Hugging Face does.
Tensor rotary_table(std::int64_t positions, std::int64_t head_width, double base);
/// Causal attention, from [tokens, queries | keys | values]. `rotary` may be undefined. With
/// `distinct`, the input and the output have a row for each of those tokens only.
Tensor attention(const Tensor& qkv, const Batch& batch, Heads heads, const Tensor& rotary,
                 const DistinctTokens& distinct = {});
/// The same, for the read-outs alone: [readouts, queries] and [tokens, keys | values]. The
/// queries must come from Batch::read, so that read-outs at one token ask the same.
Tensor attention_at_readouts(const Tensor& queries, const Tensor& keys_and_values,
                             const Batch& batch, Heads heads, const Tensor& rotary);

/// layer(x). If the batch asks for checkpointing, the layer's activations are dropped and it runs
/// again in the backward pass. It gets the same random numbers from LibTorch both times, and may
/// refer to `batch`.
Tensor checkpointed(const Batch& batch, const Tensor& x,
                    std::function<Tensor(const Tensor&)> layer);

/// The kernels that this processor can run, best first. The last is "libtorch", the plain
/// versions. The best is in use unless the variable TOMNN_KERNELS names another.
std::vector<std::string> available_kernels();
std::string current_kernels();
void use_kernels(const std::string& name);

}  // namespace tomnn::nn
