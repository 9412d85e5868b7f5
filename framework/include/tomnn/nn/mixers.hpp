#pragma once

// The built-in mixers. recurrences.hpp has the equations of all but attention.

#include "tomnn/nn/parts.hpp"

namespace tomnn::nn {

/// kv_heads and rotary_base, followed by `more`.
Options rotary_options(const Options& more = {});

/// It has grouped queries if the model has the option kv_heads. The local start looks for it.
struct Attention : Mixer {
    explicit Attention(const ModelSetup& setup, bool with_bias = false);
    States forward(const States& x, const Pass& pass) override;

    Heads heads;
    Linear& qkv;  ///< its rows are the queries', the keys', then the values'
    Linear& output;
};

struct Gru : Mixer {
    explicit Gru(const ModelSetup& setup);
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

}  // namespace tomnn::nn
