#pragma once

// The built-in mixers. recurrences.hpp has the equations of all but attention.

#include "tomnn/nn/parts.hpp"

namespace tomnn::nn {

/// kv_heads and rotary_base, followed by `more`.
Options rotary_options(const Options& more = {});

/// It has grouped queries if the model has the option kv_heads, and learns a bias for each of
/// `biased_distances`: see Locality. The local start looks for it.
struct Attention : Mixer {
    explicit Attention(const ModelSetup& setup, bool with_bias = false, std::int64_t window = 0,
                       std::int64_t biased_distances = 0);
    States forward(const States& x, const Pass& pass) override;

    Heads heads;
    Linear& qkv;  ///< its rows are the queries', the keys', then the values'
    Linear& output;
    std::int64_t window;
    Tensor distance_bias;  ///< head by head, as a vector; undefined for none
};

struct Gru : Mixer {
    explicit Gru(const ModelSetup& setup);
    States forward(const States& x, const Pass& pass) override;

    Linear &gates, &recurrent, &output;
};

struct Lstm : Mixer {
    explicit Lstm(const ModelSetup& setup);
    States forward(const States& x, const Pass& pass) override;

    Linear &gates, &recurrent, &output;
};

struct SelectiveScan : Mixer {
    SelectiveScan(const ModelSetup& setup, std::int64_t state_size);
    States forward(const States& x, const Pass& pass) override;

    Linear &input, &output;
    Tensor log_rates, skip;
};

struct GatedDelta : Mixer {
    GatedDelta(const ModelSetup& setup, bool negative_eigenvalues);
    States forward(const States& x, const Pass& pass) override;

    double strongest;
    Linear &input, &output;
};

/// The mixer of Mamba (Gu and Dao 2023), which works at `expansion` times the width.
struct Mamba : Mixer {
    explicit Mamba(const ModelSetup& setup, std::int64_t state_size = 16,
                   std::int64_t expansion = 2);
    States forward(const States& x, const Pass& pass) override;
    void draw_weights(Random random) override;
    bool has_convolution() const override { return true; }

    Linear &input, &gate;
    Linear& step;       ///< from a few channels to d
    Linear& selection;  ///< to those few channels, B and C
    Linear& output;
    Tensor convolution, convolution_bias, log_rates, skip;
};

/// Gated DeltaNet (Yang and others 2024), or with several `householders`, Gated DeltaProduct (Siems
/// and others 2025). Without a `forget_gate` it is DeltaNet, or DeltaProduct.
struct DeltaNet : Mixer {
    explicit DeltaNet(const ModelSetup& setup, std::int64_t householders = 1,
                      bool negative_eigenvalues = false, bool forget_gate = true);
    States forward(const States& x, const Pass& pass) override;
    void draw_weights(Random random) override;
    bool has_convolution() const override { return true; }

    std::int64_t householders;
    double strongest;
    Linear& qkv;    ///< its rows are the queries', each step's keys', then each step's values'
    Linear& gates;  ///< the output's gate, then each step's b
    Linear& output;
    Tensor convolution, norm;
    Linear* forget = nullptr;  ///< to each head's decay, whose rate is exp(log_rates)
    Tensor log_rates;
};

}  // namespace tomnn::nn
