#pragma once

// Each operation of kernels.hpp and recurrences.hpp in plain LibTorch: what runs on a GPU, and what
// the tests compare the fused kernels with.

#include "nn/attention.hpp"
#include "nn/cpu/table.hpp"
#include "tomnn/nn/recurrences.hpp"

namespace tomnn::nn::reference {

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& addend);
Tensor rms_norm(const Tensor& x, const Tensor& weight, double epsilon);
Tensor swiglu(const Tensor& gate_and_up);
Tensor gelu(const Tensor& x);
Tensor gather(const Tensor& table, const Tensor& indices);
Tensor short_convolution(const Tensor& x, const Tensor& weight, const Batch& batch);
Tensor silu_convolution(const Tensor& x, const Tensor& weight, const Tensor& bias,
                        const Batch& batch);
Tensor attention(const Tensor& qkv, const Batch& batch, Heads heads, const Placing& placing);
Tensor attention_at_readouts(const Tensor& queries, const Tensor& keys_and_values,
                             const Batch& batch, Heads heads, const Placing& placing);

// The recurrences, over all tokens at once. They take fp32, and need autocast off.

/// By pointer doubling, in as many rounds as the deepest token has binary digits.
Tensor scan(const Tensor& decay, const Tensor& input, const Batch& batch);
/// That scan, on so many of each channel's states at a time.
inline constexpr std::int64_t states_at_once = 4;
Tensor selective_scan(const Tensor& input, const Tensor& log_rates, const Tensor& skip,
                      const Batch& batch);
/// In chunks, with a memory for each chunk and not each token (Yang and others 2024).
Tensor delta(const Tensor& input, const cpu::DeltaForm& form, const Batch& batch);
/// Two calls of LibTorch's GRU, which on a GPU is cuDNN's.
Tensor gru(const Tensor& gates, const Tensor& weight, const Tensor& bias, const Batch& batch);
/// The same with its LSTM.
Tensor lstm(const Tensor& gates, const Tensor& weight, const Batch& batch);

/// The projections of one attention, each [tokens, heads, head width], the first two rotated.
struct Projections {
    Projections(const Tensor& qkv, const Tensor& positions, Heads heads, const Placing& placing);
    Tensor queries, keys, values;
};
/// [heads, tokens, tokens], for a batch of one row.
Tensor attention_weights(const Tensor& qkv, const Batch& batch, Heads heads,
                         const Placing& placing);
/// [heads, ...]: what the slopes, the learned bias and the window add to a score at each distance.
Tensor bias_at(const Tensor& distances, Heads heads, const Placing& placing);

/// A recurrence as nn::recur takes it, for decoding one token at a time.
struct Steps {
    std::vector<std::int64_t> state_shape;
    Cell cell;
};
/// Its input is [tokens, decay and input, width].
Steps scan_steps(std::int64_t width);
Steps gru_steps(const Tensor& weight, const Tensor& bias);
Steps lstm_steps(const Tensor& weight);
Steps selective_scan_steps(const Tensor& log_rates, const Tensor& skip);
Steps silu_convolution_steps(const Tensor& weight, const Tensor& bias);
Steps delta_steps(const cpu::DeltaForm& form);

}  // namespace tomnn::nn::reference
