#pragma once

// Settings side by side: which of them share a task, how they rank, and by how much they differ.

#include "report/records.hpp"
#include "report/seed_statistics.hpp"

namespace tomnn::report {

/// The settings that were tested on one task, each labelled by its name. Of stages, it has the
/// last.
struct TaskGroups {
    std::string title;
    std::vector<Group> groups;
    std::vector<std::string> splits;  ///< all that were scored
    /// Those that a ranking is over: the test splits that every group has.
    std::vector<std::string> tests;

    /// The mean over `tests`, of one run and over a group's seeds.
    std::optional<Estimate> score(const Run& run, const Measure& measure = {}) const;
    std::optional<Estimate> score(const Group& group, const Measure& measure = {}) const;
};
using Tasks = std::vector<TaskGroups>;

/// Those from whose weights no other of `groups` goes on, labelled afresh.
std::vector<Group> last_stages(const std::vector<Group>& groups);
/// With `mixtures_apart`, each task of a mixture is one by itself.
Tasks tasks_of(const std::vector<Group>& groups, bool mixtures_apart = true);
/// Whether any of them has two settings.
bool is_comparison(const Tasks& tasks);
/// tasks_of() for a comparison, and otherwise all the groups as one, under their whole labels.
Tasks tasks_or_all(const std::vector<Group>& groups, bool mixtures_apart = true);

struct Contrast {
    const TaskGroups* task;
    const Group *group, *baseline;
    std::string split;  ///< empty for the mean over the task's tests
    SeedDifference difference;
    Unit unit;

    /// "higher", "lower", "within 1 point" or "too few seeds".
    std::string verdict() const;
};

/// Each setting less the baseline of its task, on each split that both have, corrected together.
/// `baseline` is a variant or a label, or empty for the first of each task. One that no task has
/// is an InputError. `left_out` gets a sentence on each setting that has no contrast.
std::vector<Contrast> against_baseline(const Tasks& tasks, const std::string& baseline,
                                       const Measure& measure, std::vector<std::string>& left_out);

struct Ranking {
    const TaskGroups* task;
    struct Place {
        const Group* group;
        Estimate score;
        std::optional<Contrast> against_first;
    };
    std::vector<Place> places;

    /// What it shows, in one sentence.
    std::string sentence() const;
};
/// By accuracy. The first is only known afterwards, so p is corrected for every pair of settings.
std::vector<Ranking> rankings_of(const Tasks& tasks);

/// Two models that are each within 3% of one size count as equal.
bool are_equal_in_size(double least, double most);
/// By key, the values that the run's search was given.
std::map<std::string, std::vector<std::string>> grid_of(const Run& run);

/// A sentence on each respect in which the settings of a task did not get the same.
std::vector<std::string> unequal_terms(const Tasks& tasks);

}  // namespace tomnn::report
