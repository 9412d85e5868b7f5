#pragma once

// The tables of a comparison. Where one is `tidy` it is for programs: its numbers are fractions,
// not rounded, and each has a column of its own.

#include "report/comparison.hpp"
#include "report/table.hpp"

namespace tomnn::report {

/// For the column `variant` of a tidy table: its name, or without variants its label.
std::string variant_of(const Group& group);

/// comparison_table() of each task.
std::vector<Table> score_tables(const std::vector<Group>& groups, const Measure& measure = {});
/// One for each task, or a single tidy one.
std::vector<Table> ranking_tables(const std::vector<Ranking>& rankings, bool tidy);
/// What each setting is, and what it was given.
Table budget_table(const Tasks& tasks, bool tidy);
/// against_baseline().
Table difference_table(const Tasks& tasks, const std::string& baseline, const Measure& measure,
                       bool tidy);
/// Each setting less the first of its task, on the questions that both answered: over all seeds
/// or, with one seed, over its questions. A tidy table has both.
Table paired_table(const Tasks& tasks, const Measure& measure, bool tidy);
/// A row for each setting, with the tasks side by side and words in place of keys.
Table paper_table(const std::vector<Group>& groups, const Measure& measure = {});
/// A row for each run, with the version and the machine that made it.
Table runs_table(const std::vector<Group>& groups, const Measure& measure, bool tidy);
/// Every trial of those output folders.
Table tuning_table(const std::vector<fs::path>& outputs, bool tidy);

}  // namespace tomnn::report
