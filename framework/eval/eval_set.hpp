#pragma once

// Which questions are scored: none that the model was trained on, and none that is unfair. The
// model, the rules and chance all get the same ones.

#include <set>
#include <string>
#include <vector>

#include "data/blind_rules.hpp"
#include "data/choice_filter.hpp"
#include "eval/leakage.hpp"
#include "store/training_record.hpp"

namespace tomnn::host {

/// Why a question is not scored.
enum class Omission : std::uint8_t { none, trained, steering, unfair };

/// What a model is scored on. All that it refers to must outlive it.
class QuestionFilter {
  public:
    /// For an external model, which reads any text, and of whose training nothing is known.
    QuestionFilter(const RunSpec& spec, const Dataset& data);
    QuestionFilter(const RunSpec& spec, const Dataset& data, const StoredVocabulary& vocab,
                   const LeakageFilter& leakage);

    /// One for each question of an example that ChoiceFilter::filter() gave.
    std::vector<Omission> omissions(const Split& split, const Example& example) const;

    const RunSpec& spec;
    const Dataset& data;
    const StoredVocabulary* vocab = nullptr;
    const LeakageFilter* leakage = nullptr;
    ChoiceFilter choice_filter;
    AnswerCounts trained_answers;
    boost::unordered_flat_set<std::uint64_t> validated;  ///< see validation_keys()
};

/// The sample of one split.
struct EvalSplit {
    Split split;
    BlindRules rules;
    UnscorableCounts unscorable;
    /// Each by its number: see Split::stride().
    std::set<std::int64_t> left_out = {};
    std::int64_t questions = 0;  ///< with those that are left out
    std::int64_t trained = 0, steering = 0;
    std::int64_t validated = 0, on_trained_stories = 0;  ///< these two are scored
};

struct EvalSet {
    const QuestionFilter& filter;
    std::int64_t questions;  ///< at most, of each split; 0 for all
    std::vector<EvalSplit> splits = {};
    /// A sentence for each split that has no score, which starts with its name.
    std::vector<std::string> dropped = {};
    std::vector<std::string> warnings = {};  ///< with those sentences
};

/// Reads a sample of each evaluated split. With `task_changed`, a seen split stays only if the
/// stored run that is being scored did see it. If every test split is dropped, no split stays.
EvalSet make_eval_set(const QuestionFilter& filter, std::int64_t questions,
                      bool task_changed = false);

}  // namespace tomnn::host
