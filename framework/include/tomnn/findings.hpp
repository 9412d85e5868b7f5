#pragma once

// How an evaluator says what its numbers mean, in sentences and figures. Nothing in them is markup.

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "tomnn/evaluator.hpp"

namespace tomnn {

enum class Unit : std::uint8_t {
    plain,       ///< shown as it is
    share,       ///< from 0 to 1; shown in percent
    difference,  ///< of two shares; shown in points
};

struct Quantity {
    double value;
    Unit unit = Unit::plain;
    /// The evaluator's metric that it is the value of, if any. With these the report finds its mean
    /// over seeds whose own sentences speak of another split.
    std::string split = {}, slice = {}, metric = {};
};
inline Quantity share(double value) { return {value, Unit::share}; }
inline Quantity quantity_of(const Metric& metric, Unit unit = Unit::share) {
    return {metric.estimate.value, unit, metric.split, metric.slice, metric.name};
}

/// Whether a share has enough behind it to say that the model mostly does something: 16 questions,
/// and an interval above one half.
inline bool is_surely_most(const Estimate& estimate) {
    return estimate.count >= 16 && estimate.low > 0.5;
}

/// Words and numbers in turn. What stands before a ": " is its verdict. The report says each
/// verdict of a setting's seeds once, in its commonest words, with the means of their numbers.
using Sentence = std::vector<std::variant<std::string, Quantity>>;

enum class Form : std::uint8_t {
    rows,        ///< each place is a row, and each series a kind of dot in it
    lines,       ///< each series is a line over the places
    grid,        ///< each series is a row of shaded cells, of which the first names the columns
    over_steps,  ///< each datum's metric is a line through `evaluation.every`'s history
};

/// Panels, series and places are drawn in the order in which they first occur.
struct Datum {
    std::string panel, series, place;
    Metric metric;
};

/// A grid shows one seed. The other forms show the mean over seeds.
struct Plot {
    std::string name;  ///< of its file
    std::string title, caption;
    Form form;
    std::string place_label, value_label;
    Unit unit;
    std::vector<Datum> data = {};
};

class Account {
  public:
    virtual ~Account() = default;
    /// Adds to the finding, with which the report opens and the terminal ends.
    virtual void say(const Sentence& sentence) = 0;
    /// A plot without data is left out.
    virtual void draw(const Plot& plot) = 0;
    virtual void set_unit(const std::string& metric, Unit unit) = 0;
};

/// Those of `splits` that a finding should rest on: the tests, or else validation, or else all.
inline std::vector<Split> tests_among(const std::vector<Split>& splits) {
    for (const Role role : {Role::test, Role::validation}) {
        std::vector<Split> tests = splits;
        std::erase_if(tests, [&](const Split& split) { return split.role != role; });
        if (!tests.empty()) return tests;
    }
    return splits;
}

/// Null if there is none.
inline const Metric* find_metric(const std::vector<Metric>& metrics, const std::string& split,
                                 const std::string& slice, const std::string& name) {
    for (const Metric& metric : metrics) {
        if (metric.name == name && metric.slice == slice && metric.split == split) return &metric;
    }
    return nullptr;
}

}  // namespace tomnn
