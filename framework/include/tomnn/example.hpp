#pragma once

// What a task makes: examples, their questions, and the splits that they come in.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace tomnn {

using Scalar = std::variant<std::int64_t, std::string>;
std::string to_string(const Scalar& scalar);

/// Named values, in the order in which they are shown.
using Tags = std::vector<std::pair<std::string, Scalar>>;
/// By a rule's name, its answer.
using RuleAnswers = std::vector<std::pair<std::string, std::string>>;

enum class RuleKind : std::uint8_t {
    shortcut,  ///< ignores what the task is about
    rival,     ///< uses what the task is about, and is still wrong; never counted as a shortcut
};

/// What a rule makes of one question.
struct Rule {
    std::string name;
    /// A shortcut picks one of these at random, or one of all the choices if there are none, and is
    /// scored by its expectation. A rival has exactly one.
    std::vector<std::string> answers;
    RuleKind kind = RuleKind::shortcut;
};

/// A question that was picked because a rival is wrong on it names that rival in this tag. A split
/// of such questions is scored by the rival against which the model does worst.
inline constexpr std::string_view against_tag = "against";

struct Question {
    std::string prompt;
    std::string answer;                ///< one of `choices`
    std::vector<std::string> choices;  ///< each one a word of the lexicon, but see TaskSetup
    Tags tags = {};                    ///< each tag becomes a slice of the results
    RuleAnswers baselines = {};        ///< shortcuts that give one answer
    std::vector<Rule> rules = {};      ///< rivals, and shortcuts that guess
    /// Text that a model learns to write before the answer. In a test the model writes its own. If
    /// one training question has a scratchpad, all must, though it may be empty.
    std::optional<std::string> scratchpad = {};
    /// Whether `choices` are simply every known answer. The host then takes away those that the
    /// model cannot name.
    bool open_ended = false;
    /// If set, the model reads only this many bytes of the context: see per_position().
    std::optional<std::size_t> after = {};
    /// Where `answer` is a label from outside: what the task works out by itself, if it can.
    /// `tomnn audit` compares the two.
    std::optional<std::string> derived_answer = {};
};

/// A model reads the context, one space, then a question's prompt.
struct Example {
    std::string context;
    std::vector<Question> questions;
};

/// The part of `context` that the model reads for this question.
inline std::string_view context_for(const Question& question, std::string_view context) {
    return context.substr(0, question.after.value_or(context.size()));
}

/// A sequence with a question at each token that has a target. The model answers them all in one
/// pass. Each has the tags `position`, from 0, and `length`. Without `choices`, the answer is
/// the model's best token.
Example per_position(const std::vector<std::string>& tokens,
                     const std::vector<std::optional<std::string>>& targets,
                     const std::vector<std::string>& choices = {});

enum class Role : std::uint8_t {
    train,       ///< a task has at most one such split
    validation,  ///< at most one; the only split that may steer training
    test,
    seen,  ///< a test that shares material with training on purpose
};

/// How the report presents a split.
struct SplitNote {
    std::string title;    ///< for a table in a paper: "Hard, order 2"
    std::string meaning;  ///< a sentence
    /// The splits of a family are drawn against `axis`, each at its `place`.
    std::string family = {}, axis = {};
    double place = 0;
};

struct Split {
    std::string name;  ///< letters, digits, '_' and '-': it names a file
    Role role;
    std::int64_t examples;
    std::int64_t questions_per_example = 1;
    /// Questions that share this tag are not independent. Intervals are clustered by it, or by
    /// story when it is empty: see cluster_of().
    std::string cluster_tag = {};
    SplitNote note = {};
    /// Whether examples differ in their number of questions, from 1 to `most_uneven`. If so,
    /// `questions_per_example` is about their mean.
    bool uneven = false;

    static constexpr std::int64_t most_uneven = 16384;
    std::int64_t questions() const { return examples * questions_per_example; }
    /// A question's number in the split is its example's index times this, plus its place there.
    std::int64_t stride() const { return uneven ? most_uneven : questions_per_example; }
};

}  // namespace tomnn
