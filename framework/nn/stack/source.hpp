#pragma once

// What stands behind nn::States.

#include <optional>

#include "tomnn/nn/states.hpp"

namespace tomnn::nn {

/// A product with weights that is yet to be made.
struct Projection {
    States input;
    Tensor weight, bias;
};

/// Values that depend on the word alone.
struct PerWord {
    std::function<Tensor()> table;  ///< [vocabulary, width]
    Tensor words;                   ///< [tokens]
};

struct States::Source {
    /// `rows` are the tokens of the pass's read-outs, or undefined for every token.
    using Compute = std::function<Tensor(const Tensor& rows)>;
    Tensor at(const Tensor& rows);

    Compute compute = {};
    /// Other ways to the same values, for those who can use them. A projection goes once it is
    /// made.
    std::optional<Projection> projection = {};
    std::optional<PerWord> per_word = {};

    Tensor all = {}, at_readouts = {};
    std::int64_t version = 0;  ///< of `all`, to notice a change in place
    bool with_gradient = at::GradMode::is_enabled();
};

States deferred(States::Source::Compute compute);
States by_word(const PerWord& values);
States projected(const Projection& projection);

}  // namespace tomnn::nn
