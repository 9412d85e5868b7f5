#pragma once

// Finds the questions that cannot be scored fairly. A wrong choice that the model cannot name
// would never be picked, and so make the question easier.

#include <string>
#include <string_view>
#include <vector>

#include "data/coverage.hpp"

namespace tomnn::host {

class ChoiceFilter {
  public:
    /// For a model that can name any choice.
    ChoiceFilter() = default;
    /// `vocabulary` must outlive it. For `unoffered`, see Coverage.
    explicit ChoiceFilter(const Vocabulary& vocabulary,
                          const std::vector<std::int64_t>& unoffered = {});

    /// The id that stands for a choice: of a sequence, that of its least known token.
    std::int64_t id_of(std::string_view choice) const;
    /// Whether the choice with this id cannot compete with the answer: it is no token, or training
    /// never met it and did meet the answer. The model is never right on such a question.
    bool is_unscorable(std::int64_t choice, std::int64_t answer) const {
        return choice == Vocabulary::unknown || (unoffered_[choice] && !unoffered_[answer]);
    }
    std::vector<std::string_view> unscorable_choices(const Question& question) const;
    /// Whether the question can be scored fairly: its answer is among its choices, and each wrong
    /// choice can compete. One whose answer the model cannot name is fair, and is answered wrongly.
    bool is_fair(const Question& question) const;
    /// Refuses a question without choices, unless the model writes its answers.
    void require_answerable(const Split& split, const Example& example) const;

    /// The example as it is put to the model: an open-ended question loses the choices that
    /// would make it unscorable, as long as its answer and one more are left.
    Example filter(Example example) const;

  private:
    const Vocabulary* vocabulary_ = nullptr;
    std::vector<bool> unoffered_;
};

/// Counts the questions that are not fair, and so are left out.
class UnscorableCounts {
  public:
    explicit UnscorableCounts(const ChoiceFilter& choice_filter) : choice_filter_(&choice_filter) {}

    void add(const Question& question);
    void add(const Example& example);
    /// A line for each kind of fault that was met, to follow a split's name.
    std::vector<std::string> summaries() const;

    std::int64_t questions = 0;
    std::int64_t outside = 0;  ///< whose answer is not among their choices
    std::int64_t with_unscorable_choice = 0;
    WordCounts unscorable_choices;

  private:
    const ChoiceFilter* choice_filter_;
};

/// Refuses a split of which most answers are not among their choices.
void require_answers_among_choices(const Dataset& data, const Split& split);

}  // namespace tomnn::host
