#pragma once

// Reads and changes what goes on inside a model, with no LibTorch. Since API 1.3.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tomnn/evaluator.hpp"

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

/// An optional ability of a Predictor: ask for it with dynamic_cast.
class Inside {
  public:
    virtual ~Inside() = default;
    /// Whether the model lets itself be seen, as every nn::Stack does. The rest needs that.
    virtual bool is_open() const = 0;
    /// Every site, as the model reads the context and one question.
    virtual Recording record(const Example& example, std::size_t question) = 0;
    /// One for each trial. An edit that fits no site of the model is an error.
    virtual std::vector<Prediction> predict_with(std::span<const Trial> trials) = 0;
};

/// Null, with a warning in the name of `evaluator`, if the model cannot be looked into.
inline Inside* inside_of(Evaluation& evaluation, const std::string& evaluator) {
    auto* inside = dynamic_cast<Inside*>(&evaluation.predictor());
    if (inside != nullptr && inside->is_open()) return inside;
    evaluation.warn(evaluator + ": needs a model that is built on nn::Stack");
    return nullptr;
}

}  // namespace tomnn
