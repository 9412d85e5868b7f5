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

/// With words in place of the keys of settings and the names of splits.
Table for_paper(Table table, const std::vector<Group>& groups);

}  // namespace tomnn::report
