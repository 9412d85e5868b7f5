#pragma once

// Stored runs as the reports see them. Reading them needs no plugin.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "report/units.hpp"
#include "store/results.hpp"

namespace tomnn::report {

namespace fs = std::filesystem;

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

struct Run {
    host::RunFolder folder;
    std::string experiment;          ///< the manifest's name
    std::vector<std::string> swept;  ///< keys, in its output folder
    host::Identity identity;

    bool finished = false;
    std::string failure = {};
    std::int64_t parameters = 0, steps = 0, earlier_steps = 0;
    std::optional<double> validation_accuracy = {};
    std::optional<double> mastered_at = {};  ///< the step
    std::vector<host::Explanation> explanations = {};
    std::map<std::string, std::string> captions = {};
    std::vector<host::ScoredSplit> splits = {};
    std::vector<std::string> dropped = {};  ///< see host::EvalSet::dropped
    bool leaves_out_trained = true;         ///< false for the scores of an earlier release
    std::vector<Row> rows = {};
    std::vector<std::string> warnings = {};
    /// For labels: each data file by as much of its path as tells it from the other runs'.
    std::map<std::string, std::string> short_paths = {};
    /// By another run's folder and a split, what Group::shared() has read from their predictions.
    mutable std::map<std::pair<fs::path, std::string>, double> overlaps = {};

    double mastery() const { return std::stod(identity.settings.at("evaluation.mastery")); }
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

/// Finished runs that differ in the seed alone.
struct Group {
    std::string label;
    std::vector<const Run*> runs;
    std::size_t failed = 0, unfinished = 0;  ///< its other seeds, which have no score
    std::string in_words = {};               ///< the label, for a paper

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
        return (for_paper ? in_words : label) + caveat();
    }
};

std::vector<Group> group_runs(const std::vector<Run>& runs);

/// A setting as labels show it.
std::string shown_value(const Run& run, const std::string& key);
/// "gpt2 feed_forward=64", or "gpt2, feed forward 64", from those of `keys` that the run has.
std::string label_of(const Run& run, const std::vector<std::string>& keys, bool in_words = false);

/// `key`, and the swept keys that move together with it among `runs`.
std::set<std::string> moving_with(const std::string& key, const std::vector<const Run*>& runs);

/// The names of the splits that were scored, without the seen ones unless there are no others.
std::vector<std::string> headline_splits(const std::vector<Group>& groups, bool with_seen = false);

}  // namespace tomnn::report
