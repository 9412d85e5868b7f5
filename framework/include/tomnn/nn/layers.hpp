#pragma once

// Layers on the fused kernels. Their matrices start uninitialised: call initialize() on the model.

#include <torch/nn/module.h>

#include <cstdint>
#include <memory>

#include "tomnn/nn/kernels.hpp"

namespace tomnn::nn {

class States;  // see states.hpp

struct Linear : torch::nn::Module {
    Linear(std::int64_t in, std::int64_t out, bool with_bias = false);
    States operator()(const States& x) const;

    Tensor weight;  ///< [out, in]
    Tensor bias;
};

struct RmsNorm : torch::nn::Module {
    static constexpr double epsilon = 1e-6;
    explicit RmsNorm(std::int64_t width);
    States operator()(const States& x) const;

    Tensor weight;
};

struct SwiGlu : torch::nn::Module {
    SwiGlu(std::int64_t width, std::int64_t hidden);
    States operator()(const States& x) const;

    std::shared_ptr<Linear> gate_up;
    std::shared_ptr<Linear> down;
};

}  // namespace tomnn::nn
