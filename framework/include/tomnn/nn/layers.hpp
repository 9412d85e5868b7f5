#pragma once

// Layers on the fused kernels. Their matrices start uninitialised: call initialize() on the model.

#include <torch/nn/module.h>

#include <cstdint>
#include <memory>

#include "tomnn/nn/kernels.hpp"

namespace tomnn::nn {

class States;  // see states.hpp; the operators that take it are of API 1.2

struct Linear : torch::nn::Module {
    Linear(std::int64_t in, std::int64_t out, bool with_bias = false);
    Tensor forward(const Tensor& x) const;
    Tensor add_to(const Tensor& residual, const Tensor& x) const;
    States operator()(const States& x) const;

    Tensor weight;  ///< [out, in]
    Tensor bias;
};

struct RmsNorm : torch::nn::Module {
    static constexpr double epsilon = 1e-6;
    explicit RmsNorm(std::int64_t width);
    Tensor forward(const Tensor& x) const { return rms_norm(x, weight, epsilon); }
    States operator()(const States& x) const;

    Tensor weight;
};

struct SelfAttention : torch::nn::Module {
    SelfAttention(std::int64_t width, Heads heads, bool with_bias = false);
    /// `residual` plus the attention over `x`: [tokens, width], or [distinct, width].
    Tensor add_to(const Tensor& residual, const Tensor& x, const Batch& batch, const Tensor& rotary,
                  const DistinctTokens& distinct = {}) const;
    /// The same at the read-outs alone, which is all that a last layer needs: [readouts, width].
    Tensor add_at_readouts(const Tensor& residual, const Tensor& x, const Batch& batch,
                           const Tensor& rotary, const DistinctTokens& distinct = {}) const;

    Heads heads;
    std::shared_ptr<Linear> qkv;  ///< its rows are the queries', the keys', then the values'
    std::shared_ptr<Linear> output;
};

struct SwiGlu : torch::nn::Module {
    SwiGlu(std::int64_t width, std::int64_t hidden);
    Tensor add_to(const Tensor& residual, const Tensor& x) const;
    States operator()(const States& x) const;

    std::shared_ptr<Linear> gate_up;
    std::shared_ptr<Linear> down;
};

}  // namespace tomnn::nn
