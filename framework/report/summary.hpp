#pragma once

#include "report/records.hpp"
#include "report/table.hpp"

namespace tomnn::report {

/// "87.0K", "374M", ...
std::string with_suffix(double number);
/// "1h05m", "2m30s" or "9s".
std::string duration(double seconds);
/// Every digit that it takes to read back the same number; empty for NaN.
std::string exact(double number);

/// One run, a row for each split.
Table run_table(const Run& run);
/// A row for each group and a column for each split, for people.
Table comparison_table(const std::vector<Group>& groups, const Measure& measure = {});
/// The same numbers unrounded, a row for each group and split, for programs.
Table tidy_table(const std::vector<Group>& groups, const Measure& measure = {});
/// For each evaluator but the headline's, one group's metrics: a row for each split and slice.
std::vector<std::pair<std::string, Table>> evaluator_tables(const Group& group);

/// Warnings that differ only in their run, their split or their counts are one line, and so are
/// failures, and the runs that have not finished.
std::vector<std::string> problems_of(const std::vector<Run>& runs);

/// What each split is.
Table splits_table(const std::vector<Group>& groups);
/// With `all`, also those that every run leaves at their defaults.
Table settings_table(const std::vector<Run>& runs, bool all);

/// What the runs show, in sentences: on their training, and then at least one for each evaluator.
std::vector<std::string> finding_of(const Group& group);

/// What a command ends with: the table, the finding under it, and any ranking.
std::string summary_text(const std::vector<Run>& runs);

}  // namespace tomnn::report
