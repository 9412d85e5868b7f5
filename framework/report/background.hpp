#pragma once

// What a reader needs beside the numbers.

#include "report/records.hpp"
#include "report/table.hpp"

namespace tomnn::report {

/// Warnings that differ only in their run, their split or their counts are one line, and so are
/// failures, and the runs that have not finished.
std::vector<std::string> problems_of(const std::vector<Run>& runs);

/// What each split is.
Table splits_table(const std::vector<Group>& groups);
/// With `all`, also those that every run leaves at their defaults.
Table settings_table(const std::vector<Run>& runs, bool all);

}  // namespace tomnn::report
