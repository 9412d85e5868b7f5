#pragma once

#include <filesystem>
#include <map>

#include <span>
#include "tomnn/example.hpp"
#include "tomnn/options.hpp"

namespace tomnn {

/// All the text that a task can produce. What it leaves out is read as `<unk>`.
struct Lexicon {
    /// Always one token each, even with spaces or punctuation inside. A line break counts as a
    /// space, unless "\n" is one of these.
    std::vector<std::string> words;
    /// Fixed phrases: one token each, or one per word when `vocabulary.phrases` is off.
    std::vector<std::string> phrases = {};
    /// Those of the words that only tests use, by design. The host warns of any other such word.
    std::vector<std::string> test_words = {};
    /// Whether the host adds the words that it finds in a sample of every split.
    bool sampled = false;
};

struct TaskSetup {
    const Settings& settings;
    std::uint64_t seed;
    std::filesystem::path share_folder;  ///< the installed data files of tomnn
    /// Whether `vocabulary.answers` is "sequence", so that an answer may be any text of the
    /// lexicon, and a question needs no choices.
    bool sequences = false;
    std::string python = "python3";  ///< the one that tomnn uses, for a task that runs a script
};

/// Two examples of one question each that differ in one respect.
struct Pair {
    Example first;
    Example second;
};

/// A fact about an example that a linear probe may find in the state after context and `prompt`.
struct ProbeLabel {
    std::string family;  ///< scores are pooled by family
    std::string target;  ///< each target of a family gets a probe of its own
    std::string prompt;  ///< empty for the end of the context
    std::int64_t label;  ///< a class, from 0
};

/// A directed graph, a text, or both. The host draws it; nothing in it is markup.
struct Panel {
    std::string title;
    bool held_out = false;
    std::vector<std::string> nodes = {};
    std::vector<std::pair<int, int>> edges = {};
    std::string text = {};
};

struct Exhibit {
    std::string title;
    std::string caption;
    std::vector<Panel> panels;
};

/// A pure function from (seed, split, index) to an example, from which the host gets shuffling,
/// exact resume and data parallelism. The host calls a task from several threads at once.
///
/// Only splits() and example() are required. Every `split` below is one of splits(), and every
/// `index` is from 0 to `split.examples` - 1.
class Task {
  public:
    virtual ~Task() = default;

    virtual std::vector<Split> splits() const = 0;
    virtual Example example(const Split& split, std::int64_t index) const = 0;
    virtual Lexicon lexicon() const { return {.words = {}, .sampled = true}; }
    /// A faster example() for training, which may leave out tags, baselines and rules.
    virtual Example bare_example(const Split& split, std::int64_t index) const {
        return example(split, index);
    }
    /// Those of a training step together, for a task to which each call is costly.
    virtual std::vector<Example> bare_examples(const Split& split,
                                               std::span<const std::int64_t> indices) const {
        std::vector<Example> examples;
        examples.reserve(indices.size());
        for (const std::int64_t index : indices) examples.push_back(bare_example(split, index));
        return examples;
    }

    // For evaluators.

    /// The respects in which the examples of a split can be varied.
    virtual std::vector<std::string> pair_kinds(const Split& /*split*/) const { return {}; }
    /// A minimal pair made from an example, if the example allows one.
    virtual std::optional<Pair> pair(const Split& /*split*/, const std::string& /*kind*/,
                                     std::int64_t /*index*/) const {
        return std::nullopt;
    }
    virtual std::vector<ProbeLabel> probe_labels(const Split& /*split*/,
                                                 std::int64_t /*index*/) const {
        return {};
    }

    // For `tomnn plan` and the report.

    /// Figures about the data.
    virtual Tags facts() const { return {}; }
    /// Pictures of the data.
    virtual std::vector<Exhibit> exhibits() const { return {}; }
    /// By the name of a figure's file, such as "sizes", a sentence to end its caption with.
    virtual std::map<std::string, std::string> captions() const { return {}; }

    // For sampling and scoring.

    /// Whether evenly spaced indices are a fair sample, as where each example is drawn at random.
    virtual bool fair_when_spread() const { return false; }
    /// A text that all examples about one story share. Empty means the example's context.
    virtual std::string story(const Split& /*split*/, std::int64_t /*index*/) const { return {}; }
    /// For a task that holds out more than the very text of its tests: what test split `split`
    /// should hold out and `trained` has in training, as in "52 of its 60 structures", or "" if
    /// nothing. `trained` is of the class of innermost(), so a static_cast to that is safe.
    virtual std::optional<std::string> trained_part(const Split& /*split*/,
                                                    const Task& /*trained*/) const {
        return std::nullopt;
    }
    /// This task or, for a TaskWrapper, the one inside.
    virtual const Task& innermost() const { return *this; }

    // For a task that reads its questions from files.

    /// If true, the host checks every example, not a sample. The lexicon then needs only the labels
    /// of training, so that the labels of tests cannot shape it.
    virtual bool reads_files() const { return false; }
    /// Files that it read for tags, which no option names. If one changes, runs are scored again.
    virtual std::vector<std::string> side_files() const { return {}; }
    /// The shortcuts of an open-ended question once only `choices` are left. Each replaces the
    /// shortcut of its name.
    virtual std::vector<Rule> rules_among(const Split& /*split*/, std::int64_t /*index*/,
                                          const std::vector<std::string>& /*choices*/) const {
        return {};
    }
};

}  // namespace tomnn
