#pragma once

// Optional interfaces. A task that can do more also derives from these, and the host or an
// evaluator asks for one with dynamic_cast.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tomnn/task.hpp"

namespace tomnn {

/// A faster example() for training, which reads no tags and no baselines.
class BareExamples {
  public:
    virtual ~BareExamples() = default;
    virtual Example bare_example(const Split& split, std::int64_t index) const = 0;
};

/// Two examples of one question each that differ in one respect.
struct Pair {
    Example first;
    Example second;
};

class Pairs {
  public:
    virtual ~Pairs() = default;
    /// The respects in which the examples of `split` can be varied; none, for a split without.
    virtual std::vector<std::string> pair_kinds(const Split& split) const = 0;
    /// A pair made from example `index`, if it allows one.
    virtual std::optional<Pair> pair(const Split& split, const std::string& kind,
                                     std::int64_t index) const = 0;
};

/// A fact about an example that a linear probe may find in the state after context and `prompt`.
struct ProbeLabel {
    std::string family;  ///< scores are pooled by family
    std::string target;  ///< each target of a family gets a probe of its own
    std::string prompt;  ///< empty for the end of the context
    std::int64_t label;  ///< a class, from 0
};

class ProbeLabels {
  public:
    virtual ~ProbeLabels() = default;
    virtual std::vector<ProbeLabel> probe_labels(const Split& split, std::int64_t index) const = 0;
};

/// Text that a model learns to write before its answer. It is asked for in training only: in a
/// test the model writes its own. Since API 1.3.
class Scratchpads {
  public:
    virtual ~Scratchpads() = default;
    /// Whether the task, as it is set up, has any.
    virtual bool has_scratchpads() const = 0;
    /// One for each question of the example, in words of the lexicon.
    virtual std::vector<std::string> scratchpads(const Split& split, std::int64_t index) const = 0;
};

struct SplitNote {
    std::string title;    ///< for a table in a paper: "Hard, order 2"
    std::string meaning;  ///< a sentence
    /// The splits of a family are drawn against `axis`, each at its `place`.
    std::string family = {}, axis = {};
    double place = 0;
};

/// Tells the report what each split is. Since API 1.3.
class SplitNotes {
  public:
    virtual ~SplitNotes() = default;
    virtual SplitNote note(const Split& split) const = 0;
    /// By the name of a figure's file, such as "sizes", a sentence to end its caption with.
    virtual std::map<std::string, std::string> captions() const { return {}; }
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

/// Pictures of the data, for the report.
class Exhibits {
  public:
    virtual ~Exhibits() = default;
    virtual std::vector<Exhibit> exhibits() const = 0;
};

}  // namespace tomnn
