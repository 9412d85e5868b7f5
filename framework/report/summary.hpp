#pragma once

#include "report/records.hpp"
#include "report/table.hpp"

namespace tomnn::report {

/// "87.0K", "374M", ...
std::string with_suffix(double number);
/// Every digit that it takes to read back the same number; empty for NaN.
std::string exact(double number);

/// One run, a row for each split.
Table run_table(const Run& run);
/// A row for each group and a column for each split, for people.
Table comparison_table(const std::vector<Group>& groups, const Measure& measure = {});
/// The same numbers unrounded, a row for each group and split, for programs.
Table tidy_table(const std::vector<Group>& groups, const Measure& measure = {});
/// What `run` and `evaluate` print: the first of the above for one run, the second for several.
Table default_table(const std::vector<Run>& runs);
/// For each evaluator but the headline's, one group's metrics: a row for each split and slice.
std::vector<std::pair<std::string, Table>> evaluator_tables(const Group& group);

/// Each run of the later groups, less the first group's run of the same seed, on the questions
/// that both answered. For programs if `tidy`.
Table paired_table(const std::vector<Group>& groups, const Measure& measure, bool tidy);
/// Whether predictions hold what it takes to work out `measure` for each question.
bool can_pair(const Measure& measure);

/// Warnings that differ only in their run, their split or their counts are one line, and so are
/// failures, and the runs that have not finished.
std::vector<std::string> problems_of(const std::vector<Run>& runs);

/// What each split is.
Table splits_table(const std::vector<Group>& groups);
/// With `all`, also those that every run leaves at their defaults.
Table settings_table(const std::vector<Run>& runs, bool all);

/// With words in place of the keys of settings and the names of splits.
Table for_paper(Table table, const std::vector<Group>& groups);

/// What the runs show, in sentences: on their training, and then at least one for each evaluator.
std::vector<std::string> finding_of(const Group& group);

/// What a command ends with: the table, and the finding under it.
std::string summary_text(const std::vector<Run>& runs);

}  // namespace tomnn::report
