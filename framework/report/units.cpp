#include "report/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace tomnn::report {

Unit unit_of(const std::string& evaluator, const std::string& metric,
             const std::vector<Estimate>& estimates) {
    static const std::set<std::string> built_in{"accuracy", "shortcuts", "minimal_pairs", "probe",
                                                "calibration"};
    static const std::set<std::string> shares{
        "accuracy",           "vocabulary_accuracy", "chance",          "best_shortcut",
        "best_rival",         "rule_accuracy",       "rival_accuracy",  "agreement",
        "both_correct",       "same_answer",         "probe_accuracy",  "accuracy_where_wrong",
        "untrained_accuracy", "majority_accuracy",   "outside_choices", "unparsed"};
    if (built_in.contains(evaluator) && shares.contains(metric)) return Unit::share;
    if (evaluator == "training") return metric == "validation_accuracy" ? Unit::share : Unit::plain;
    if (evaluator == "shortcuts" && metric == "margin") return Unit::difference;
    const auto within = [](const Estimate& estimate) {
        return !(estimate.value < 0 || estimate.value > 1 || estimate.low < 0 || estimate.high > 1);
    };
    const auto lopsided = [](const Estimate& estimate) {
        return std::abs(estimate.low + estimate.high - 2 * estimate.value) > 1e-12;
    };
    return std::ranges::all_of(estimates, within) && std::ranges::any_of(estimates, lopsided)
               ? Unit::share
               : Unit::plain;
}

Estimate bounded(Estimate estimate, Unit unit) {
    if (unit == Unit::plain || std::isnan(estimate.low)) return estimate;
    estimate.low = std::max(estimate.low, unit == Unit::share ? 0.0 : -1.0);
    estimate.high = std::min(estimate.high, 1.0);
    return estimate;
}

std::string with_interval(const Estimate& estimate, Unit unit, bool in_percent) {
    const bool scaled = in_percent && unit != Unit::plain;
    const auto shown = [&](double number) {
        return scaled ? fmt::format("{:.1f}", 100 * number) : fmt::format("{:.3f}", number);
    };
    const auto& [value, count, low, high] = estimate;
    const double margin = std::max(high - value, value - low);
    if (std::isnan(margin)) return shown(value);
    const Estimate wide = bounded({value, count, value - margin, value + margin}, unit);
    if ((wide.low == value - margin && wide.high == value + margin) || shown(low) == shown(high)) {
        return fmt::format("{} ±{}", shown(value), shown(margin));
    }
    return fmt::format("{} ({} to {})", shown(value), shown(low), shown(high));
}

}  // namespace tomnn::report
