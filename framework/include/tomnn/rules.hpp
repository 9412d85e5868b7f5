#pragma once

// Rules that do not fit Question::baselines. A task gives them, and an evaluator hears of them, by
// deriving from these as well. Each `index` is that of an example of `split`. Since API 1.1.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tomnn/evaluator.hpp"

namespace tomnn {

/// By a rule's name, the answers among which it picks at random; none for all the choices.
using Guesses = std::vector<std::pair<std::string, std::vector<std::string>>>;

/// Simple rules besides Question::baselines, which need not settle on one answer. They are scored
/// by their expectation, and count as shortcuts.
class Guessing {
  public:
    virtual ~Guessing() = default;
    /// For each question of the example.
    virtual std::vector<Guesses> guesses(const Split& split, std::int64_t index) const = 0;
};

/// By a rule's name, its answer.
using RuleAnswers = std::vector<std::pair<std::string, std::string>>;

/// A question that was picked because a rival is wrong on it names that rival in this tag. A
/// split of such questions is judged by its worst share.
inline constexpr std::string_view against_tag = "against";

/// Rules that use what the task is about, and so are no shortcuts, yet are wrong. They are
/// reported beside the shortcuts and never among them.
class Rivals {
  public:
    virtual ~Rivals() = default;
    /// For each question of the example.
    virtual std::vector<RuleAnswers> rivals(const Split& split, std::int64_t index) const = 0;
};

/// An evaluator that also derives from this is told, after each observe(), what the task's rules
/// outside Question::baselines answer. Either list may be empty.
class RuleObserver {
  public:
    virtual ~RuleObserver() = default;
    virtual void observe_rules(const Observation& observation, const Guesses& guesses,
                               const RuleAnswers& rivals) = 0;
};

}  // namespace tomnn
