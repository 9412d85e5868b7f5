#pragma once

#include <memory>

#include "../sequence_task.hpp"

namespace mad {

using tomnn::Random;
using tomnn::tasks::Sequence;

/// One of MAD's tasks. Its tokens are numbers below the size of its vocabulary.
class Kind {
  public:
    virtual ~Kind() = default;

    virtual Sequence draw(std::int64_t length, bool for_training, Random& random) const = 0;
    /// By a shortcut's name, the tokens among which it guesses at `position`.
    virtual std::map<std::string, std::vector<int>> shortcuts(const Sequence& sequence,
                                                              std::int64_t position) const = 0;

    int first_answer = 0, end_of_answers = 0;
    std::int64_t shortest = 2;  ///< of its sequences
    bool in_pairs = true;       ///< and so of even lengths
    /// Whether training predicts every token, and tests a varying number of them.
    bool trains_on_every_token = false;
};

/// The published base setting of a kind.
struct Base {
    std::int64_t vocabulary, length, examples;
    /// `fixed` is for what all sequences share. It rejects settings that do not fit.
    std::unique_ptr<Kind> (*make)(int vocabulary, const tomnn::Settings& settings, Random fixed);
};

const std::map<std::string, Base>& kinds();

}  // namespace mad
