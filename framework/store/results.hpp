#pragma once

// results.json: all that a finished run found.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "store/folder.hpp"
#include "tomnn/findings.hpp"
#include "tomnn/task.hpp"

namespace tomnn::host {

struct TrainStats {
    std::int64_t steps = 0;
    std::optional<double> validation_accuracy = {};
    std::string precision = {};  ///< that its products were made in; empty if that is not known
};

struct MetricRow {
    std::string evaluator;
    Metric metric;
};
/// As results.json and history.jsonl hold it.
void to_json(Json& json, const MetricRow& row);
void from_json(const Json& json, MetricRow& row);

/// The evaluator of the metrics that the host adds, all on the split "validation".
inline const std::string training_evaluator = "training";

/// What an evaluator made of its metrics.
struct Explanation : Account {
    std::string evaluator;
    std::vector<Sentence> sentences;
    std::vector<Plot> plots;
    std::map<std::string, Unit> units;

    void say(const Sentence& sentence) override { sentences.push_back(sentence); }
    void draw(const Plot& plot) override {
        if (!plot.data.empty()) plots.push_back(plot);
    }
    void set_unit(const std::string& metric, Unit unit) override { units[metric] = unit; }
};

struct ScoredSplit {
    using Counts = std::map<std::string, std::int64_t>;
    std::string name, role, cluster_tag;
    Counts unseen_words = {};
    std::int64_t answers_outside_choices = 0, questions_with_unknown_choices = 0;
    Counts unknown_choices = {};
    SplitNote note = {};
    std::int64_t trained_questions = 0;    ///< left out, since training used them
    std::int64_t validated_questions = 0;  ///< scored, although validation has them too
};

struct Sample {
    std::string split, context, prompt, answer, prediction;
    std::string scratchpad = {};  ///< as the model wrote it
};

/// What a model is, and what its training took, with the stages before it. 0 is not known.
struct Budget {
    std::int64_t layers = 0, questions = 0;
    double flops = 0;
    std::int64_t state = 0, state_length = 0;        ///< see nn::Model::state_size
    std::map<std::string, std::int64_t> sized = {};  ///< see ModelSize::options
};

struct Results {
    std::vector<MetricRow> metrics;
    std::vector<ScoredSplit> splits;
    std::vector<std::string> dropped;  ///< see EvalSet::dropped
    std::vector<Sample> samples, mistakes;
    std::vector<std::string> warnings;
    std::vector<Exhibit> exhibits;
    std::vector<Explanation> explanations;
    std::map<std::string, std::string> captions;  ///< see Task::captions
    std::int64_t parameters = 0, earlier_steps = 0;
    std::optional<TrainStats> training;
    Budget budget;
    /// Of the tomnn that scored the run.
    std::int64_t format = folder_format;
    /// The checksums of the run's files, by which damage is found.
    std::map<std::string, std::string> files;
    std::optional<std::vector<std::string>> side_files;  ///< see Dataset::side_checksums

    void record_file(const RunFolder& folder, const fs::path& file);
    void save(const fs::path& file) const;
    /// None if the file is missing or damaged.
    static std::optional<Results> read(const fs::path& file);
    /// Of a finished run; damage is a DamagedFile.
    static Results of(const RunFolder& run);
};

/// What Results::files has for a file of the run. Clock times do not count.
std::string checksum_in(const RunFolder& run, const fs::path& file);

/// From an object of results.json or of a checkpoint, whose key for them is `steps`.
std::optional<TrainStats> stats_in(const Json& json, const char* steps);

}  // namespace tomnn::host
