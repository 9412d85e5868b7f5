#pragma once

#include <map>
#include <tuple>

#include "report/records.hpp"

namespace tomnn::report {

void write_results_csv(const std::vector<Run>& runs, const fs::path& file);

/// A metric by step.
using Trace = std::map<std::int64_t, Estimate>;
/// What figures need of one run's history.
struct History {
    /// By evaluator, split, slice and metric.
    std::map<std::tuple<std::string, std::string, std::string, std::string>, Trace> traces;
    std::vector<std::string> splits;  ///< that have an accuracy
};
using Histories = std::map<const Run*, History>;

/// Unfinished runs are in it as far as they have come. Without any history no file is written.
Histories write_history_csv(const std::vector<Run>& runs, const fs::path& file);

}  // namespace tomnn::report
