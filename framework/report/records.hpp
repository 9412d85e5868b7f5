#pragma once

// Stored runs as the reports see them. Reading them needs no plugin.

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "report/units.hpp"
#include "store/results.hpp"
#include "store/searches.hpp"

namespace tomnn::report {

namespace fs = std::filesystem;

/// Adds `item` unless it is there, and returns its place.
template <class Item>
int add_once(std::vector<Item>& items, const Item& item) {
    const auto place = std::ranges::find(items, item) - items.begin();
    if (place == std::ssize(items)) items.push_back(item);
    return static_cast<int>(place);
}

struct Row {
    std::string evaluator, split, slice, metric;
    Estimate estimate;
    Unit unit = Unit::plain;
};

/// Which number of a split to look at. The default is the headline.
struct Measure {
    std::string metric = "accuracy";
    std::string evaluator = "accuracy";  ///< empty for any
    std::string slice = {};              ///< empty for the headline: see Run::slice_for
};

/// Its results are empty until it has finished.
struct Run : host::Results {
    host::RunFolder folder;
    std::string experiment;          ///< the manifest's name
    std::vector<std::string> swept;  ///< keys, in its output folder
    host::Identity identity;

    bool of_suite = false;  ///< so that its variant is a task, and no rival of the other variants
    bool finished = false;
    std::string failure = {};
    std::int64_t steps = 0;
    std::optional<double> validation_accuracy = {};
    std::optional<double> mastered_at = {};         ///< the step
    std::optional<double> seconds = {};             ///< of its training, with the stages before it
    std::optional<host::SearchRecord> search = {};  ///< that chose its tuned values
    /// Keys that are tuned in its folder, and have one value in its variant.
    std::vector<std::string> tuned_by_others = {};
    std::vector<Row> rows = {};  ///< in place of `metrics`
    /// For labels: each data file by as much of its path as tells it from the other runs'.
    std::map<std::string, std::string> short_paths = {};
    /// By another run's folder and a split, what Group::shared() has read from their predictions.
    mutable std::map<std::pair<fs::path, std::string>, double> overlaps = {};

    double mastery() const { return std::stod(identity.settings.at("evaluation.mastery")); }
    /// The keys that [tune] chose.
    std::vector<std::string> tuned() const;
    /// The swept keys but for those: what tells its setting from the others.
    std::vector<std::string> setting_keys() const;
    /// False only where validation fell short of evaluation.mastery.
    bool mastered() const;
    /// Whether train.stop_at_accuracy ended it before train.steps.
    bool stopped_early() const;
    /// The measure's slice or, for the headline, "worst_share" where the split has it, else "all".
    std::string slice_for(const std::string& split, const Measure& measure) const;
    const Row* row_for(const std::string& split, const Measure& measure) const;
    const Estimate* find(const std::string& split, const Measure& measure) const;
};

/// Each path is an output folder or one run's folder.
std::vector<Run> load_runs(const std::vector<fs::path>& paths);

/// The fraction of a split's questions that two runs have in common, from the first few thousand of
/// their predictions. 1 where those are gone, which gives the widest intervals.
double shared_questions(const host::RunFolder& one, const host::RunFolder& other,
                        const std::string& split);

/// One run's measure less another's, on the questions that both answered.
Estimate paired_difference(const Run& run, const Run& base, const std::string& split,
                           const Measure& measure);
/// Whether predictions hold what it takes to work out `measure` for each question.
bool can_pair(const Measure& measure);

/// Its fingerprint, without the seed.
host::Description without_seed(const Run& run);

/// Finished runs that differ in the seed alone.
struct Group {
    std::string label;
    std::vector<const Run*> runs;
    std::size_t failed = 0, unfinished = 0;  ///< its other seeds, which have no score
    std::string in_words = {};               ///< the label, for a paper
    /// The label in two parts: what it says of the task, and of the model and its training.
    std::string task = {}, name = {}, name_in_words = {};
    bool with_caveat = true;  ///< in its title

    /// Those of its seeds that mastered their training.
    Group mastered() const;
    /// The fraction of the split's questions that its seeds share, as its first two do.
    double shared(const std::string& split) const;
    /// `seeds` has an estimate on that split from each run, or from some of them.
    Estimate pooled(const std::vector<Estimate>& seeds, const std::string& split, Unit unit) const;
    /// pooled() of the runs that have the measure.
    std::optional<Estimate> estimate(const std::string& split, const Measure& measure) const;
    /// How many those are.
    std::int64_t seeds_with(const std::string& split, const Measure& measure) const;
    /// What that interval is over: "questions", "seeds" or "seeds and questions".
    std::string interval_over(const std::string& split, const Measure& measure) const;
    /// What a reader must know beside the label, such as " (not mastered)"; often nothing.
    std::string caveat() const;
    std::string title(bool for_paper = false) const {
        return (for_paper ? in_words : label) + (with_caveat ? caveat() : "");
    }
    std::size_t all_seeds() const { return runs.size() + failed + unfinished; }
};

std::vector<Group> group_runs(const std::vector<Run>& runs);

/// A setting as labels show it.
std::string shown_value(const Run& run, const std::string& key);
/// "gpt2 feed_forward=64", or "gpt2, feed forward 64", from those of `keys` that the run has.
std::string label_of(const Run& run, const std::vector<std::string>& keys, bool in_words = false);

/// `key`, and the swept keys that move together with it among `runs`.
std::set<std::string> moving_with(const std::string& key, const std::vector<const Run*>& runs);

/// Sets every label of each group, so that no two have the same.
void label_groups(std::vector<Group>& groups);

/// Of the settings that differ only in `key`, keeps the runs of the one with the best mean
/// validation accuracy and, among equals, the least validation loss. A run that failed counts as 0.
/// No test score is read. A key that cannot be chosen in that way is an InputError.
std::vector<Run> best_on_validation(const std::vector<Run>& runs, const std::string& key);

/// The names of the splits that were scored, without the seen ones unless there are no others.
std::vector<std::string> headline_splits(const std::vector<Group>& groups, bool with_seen = false);

}  // namespace tomnn::report
