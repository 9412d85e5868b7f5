#pragma once

// What Predictor::record and Predictor::predict_with exchange with a model. It needs no LibTorch.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tomnn/example.hpp"

namespace tomnn {

/// [tokens, width]: what enters a layer. One past the last layer, what leaves that.
inline constexpr std::string_view residual_tap = "residual";
/// [tokens, heads, head width]: what each head of an attention gives.
inline constexpr std::string_view heads_tap = "heads";
/// [heads, tokens, tokens]: the weight that each token puts on each. It cannot be changed.
inline constexpr std::string_view attention_tap = "attention";

/// One of those, or a name that the model gave to nn::Pass::tap.
struct Site {
    std::string tap;
    std::int64_t layer;     ///< from 0; under loops it goes on counting
    std::int64_t call = 0;  ///< from 0, where a layer has the tap more than once

    bool operator==(const Site&) const = default;
    /// "1", or "1.2" for its second call.
    std::string layer_name() const {
        return std::to_string(layer) + (call > 0 ? "." + std::to_string(call + 1) : "");
    }
};

struct Activation {
    Site site;
    std::vector<std::int64_t> shape;
    std::vector<float> values;
};

struct Recording {
    std::vector<std::string> tokens;
    std::vector<Activation> activations;  ///< in the order in which they were computed
};

struct Edit {
    static constexpr std::int64_t all = -1;
    Site site;
    std::int64_t token = all;
    std::int64_t part = all;  ///< of the second dimension, such as a head
    /// For one token. They must outlive the call; none are zeros.
    std::span<const float> values = {};
};

/// One question, answered with some edits in place.
struct Trial {
    const Example* example;
    std::size_t question = 0;
    std::vector<Edit> edits = {};
};

}  // namespace tomnn
