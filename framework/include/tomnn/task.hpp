#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tomnn/options.hpp"

namespace tomnn {

using Scalar = std::variant<std::int64_t, std::string>;
std::string to_string(const Scalar& scalar);

/// Named values, in the order in which they are shown.
using Tags = std::vector<std::pair<std::string, Scalar>>;

struct Question {
    std::string prompt;
    std::string answer;                ///< one of `choices`
    std::vector<std::string> choices;  ///< each one a word of the lexicon, but see TaskSetup
    Tags tags = {};                    ///< each tag becomes a slice of the results
    /// What each simple rule answers, by the rule's name. These become shortcut scores.
    std::vector<std::pair<std::string, std::string>> baselines = {};
};

/// A model reads the context, one space, then a question's prompt.
struct Example {
    std::string context;
    std::vector<Question> questions;
};

enum class Role : std::uint8_t {
    train,       ///< a task has at most one such split
    validation,  ///< at most one; the only split that may steer training
    test,
    seen,  ///< a test that shares material with training on purpose
};

struct Split {
    std::string name;  ///< letters, digits, '_' and '-': it names a file
    Role role;
    std::int64_t examples;
    std::int64_t questions_per_example = 1;
    /// Questions that share this tag are not independent. Intervals are clustered by it, or by
    /// story when it is empty: see cluster_of().
    std::string cluster_tag = {};

    std::int64_t questions() const { return examples * questions_per_example; }
};

/// All the text that a task can produce. What it leaves out is read as `<unk>`.
struct Lexicon {
    /// Always one token each, even with spaces or punctuation inside. A line break counts as a
    /// space, unless "\n" is one of these.
    std::vector<std::string> words;
    /// Fixed phrases: one token each, or one per word when `vocabulary.phrases` is off.
    std::vector<std::string> phrases = {};
    /// Those of the words that only tests use, by design. The host warns of any other such word.
    std::vector<std::string> test_words = {};
};

struct TaskSetup {
    const Settings& settings;
    std::uint64_t seed;
    std::filesystem::path share_folder;  ///< the installed data files of tomnn
    /// 1 in a run that tomnn 1.0 began, and 2 up to tomnn 1.6. Such a run must go on with the
    /// training data that it had, even where a task has since been corrected.
    std::int64_t data_version = 3;
    /// Whether `vocabulary.answers` is "sequence", so that an answer may be any text of the
    /// lexicon, and a question needs no choices. Since API 1.3.
    bool sequences = false;
};

/// A pure function from (seed, split, index) to an example. Purity gives shuffling, exact resume
/// and data parallelism for nothing. The host calls a task from several threads at once.
/// Further abilities are in task_abilities.hpp.
class Task {
  public:
    virtual ~Task() = default;

    virtual std::vector<Split> splits() const = 0;
    virtual Lexicon lexicon() const = 0;
    /// `split` is one of splits(), and 0 <= `index` < `split.examples`.
    virtual Example example(const Split& split, std::int64_t index) const = 0;
    /// Figures about the data, for `tomnn plan`.
    virtual Tags facts() const { return {}; }
};

}  // namespace tomnn
