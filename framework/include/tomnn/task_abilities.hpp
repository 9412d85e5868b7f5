#pragma once

// Optional interfaces. A task that can do more also derives from these, and the host or an
// evaluator asks for one with dynamic_cast.

#include <cstdint>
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
