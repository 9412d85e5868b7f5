#pragma once

// Recurrences over the trees of a batch: a token's state follows from that of the token before it
// in its own question, and from zeros at the start. As in kernels.hpp, each but recur() is one
// fused kernel on a CPU, and plain LibTorch anywhere else.

#include <cstdint>
#include <functional>

#include "tomnn/nn/batch.hpp"

namespace tomnn::nn {

/// h = decay * h + input, each [tokens, width].
Tensor scan(const Tensor& decay, const Tensor& input, const Batch& batch);

/// The states of PyTorch's GRU, from the input's part of its gates: [tokens, reset | update | new].
/// `weight` [3 * width, width] and `bias` are the state's part.
Tensor gru(const Tensor& gates, const Tensor& weight, const Tensor& bias, const Batch& batch);

/// The outputs of PyTorch's LSTM, from the input's part of its gates, with both biases in it:
/// [tokens, input | forget | cell | output]. `weight` [4 * width, width] is the state's part.
Tensor lstm(const Tensor& gates, const Tensor& weight, const Batch& batch);

/// Mamba's selective scan (Gu and Dao 2023), from [tokens, x | gate | d | B | C]. The first three
/// have the width of `skip`, and B and C the size n of a channel's state. `log_rates` is [n *
/// width].
///
///     step = softplus(d);  h = exp(-step * rates) * h + step * B * x
///     output = (C . h + skip * x) * silu(gate)
Tensor selective_scan(const Tensor& input, const Tensor& log_rates, const Tensor& skip,
                      const Batch& batch);

/// The gated delta rule (Yang and others 2024), from [tokens, q | k | v | gate | b | a], in which b
/// and a have one channel for each head. With q and k scaled to length 1, each head does:
///
///     M = sigmoid(a) * M;  M += strongest * sigmoid(b) * (v - M k) k'
///     output = rms_norm(M q) * silu(gate)
///
/// `strongest` is 1, or 2 for eigenvalues down to -1 (Grazzi and others 2024).
Tensor delta_rule(const Tensor& input, std::int64_t heads, double strongest, const Batch& batch);

/// Gated DeltaNet (Yang and others 2024) with several Householder steps for each token (Siems and
/// others 2025), from [tokens, q | k ... | v ... | gate | b ... | decay]. Each step has a k, a v
/// and a b. With q and k scaled to length 1, each head does:
///
///     M = decay * M;  for each step:  M += strongest * sigmoid(b) * (v - M k) k'
///     output = rms_norm(M q / sqrt(head width)) * silu(gate)
Tensor delta_product(const Tensor& input, std::int64_t heads, std::int64_t steps, double strongest,
                     const Batch& batch);

/// Given some tokens' inputs, it replaces their `state` with the next, not in place, and returns
/// their outputs. All three have a row for each of those tokens.
using Cell = std::function<Tensor(const Tensor& input, Tensor& state)>;

/// Any recurrence, in plain LibTorch: `cell` is called once for all tokens of each depth. So on a
/// GPU it is far slower than the others.
Tensor recur(const Tensor& input, at::IntArrayRef state_shape, const Batch& batch,
             const Cell& cell);

}  // namespace tomnn::nn
