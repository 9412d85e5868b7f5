#pragma once

// What stands behind nn::States.

#include <optional>

#include "nn/chain.hpp"
#include "tomnn/nn/states.hpp"

namespace tomnn::nn {

/// Links that are yet to be applied.
struct Pending {
    States input;
    Links links;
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
    /// Its step, with those before it that nobody else needs. None if it has none to take now.
    std::optional<Pending> pending() const;

    /// It has one of these two, until every token is made.
    Compute compute = {};
    std::optional<Pending> step = {};
    /// Another way to the same values, for those who can use it.
    std::optional<PerWord> per_word = {};

    int uses = 0;  ///< how many States are made from it
    Tensor all = {}, at_readouts = {};
    std::int64_t version = 0;  ///< of `all`, to notice a change in place
    bool with_gradient = at::GradMode::is_enabled();
};

States deferred(States::Source::Compute compute);
States by_word(const PerWord& values);

}  // namespace tomnn::nn
