#pragma once

// The shortcuts that the host tries on every task. None of them reads the question.

#include <string>
#include <unordered_map>
#include <vector>

#include "data/dataset.hpp"

namespace tomnn::host {

using AnswerCounts = std::unordered_map<std::string, std::int64_t>;

/// How often training gives each answer: over all of a file, or a sample of generated data. Empty
/// if the task has no training split.
AnswerCounts training_answers(const Dataset& data);

/// The rules for one split. They are shown all its questions before they answer any.
class BlindRules {
  public:
    /// `trained` must outlive it.
    explicit BlindRules(const AnswerCounts& trained);

    void count(const Question& question);
    /// Adds each rule whose name the task has not taken.
    void add_to(Question& question) const;

  private:
    /// The first few positions are always tried. Of the rest, only the best can be the best rule.
    static constexpr std::size_t listed_positions = 8;

    const AnswerCounts* trained_;
    std::string commonest_in_training_, commonest_;
    AnswerCounts answers_;
    std::vector<std::int64_t> by_position_;  // right answers
    std::size_t best_position_ = 0;
    bool lengths_differ_ = false;
};

}  // namespace tomnn::host
