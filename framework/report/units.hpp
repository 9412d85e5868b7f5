#pragma once

#include <string>
#include <vector>

#include "tomnn/findings.hpp"

namespace tomnn::report {

/// For a metric whose evaluator gave it no unit. Of a built-in one, by its name. Any other is a
/// share only if its `estimates` came from Tally::proportion, the one source of lopsided intervals.
Unit unit_of(const std::string& evaluator, const std::string& metric,
             const std::vector<Estimate>& estimates);

/// With the ends of its interval kept within what the unit allows.
Estimate bounded(Estimate estimate, Unit unit);

/// "55.7 ±1.1", or "99.8 (99.3 to 100.0)" where a margin would run past what the unit allows.
/// Shares and differences are multiplied by 100 if `in_percent`.
std::string with_interval(const Estimate& estimate, Unit unit, bool in_percent);

}  // namespace tomnn::report
