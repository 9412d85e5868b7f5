#pragma once

// What a finished training leaves behind besides its weights, wherever that is still to be found.

#include <optional>
#include <string>
#include <vector>

#include "data/coverage.hpp"
#include "data/setup.hpp"
#include "store/results.hpp"

namespace tomnn::host {

/// From the run's results, its last checkpoint or the end of its curve.
std::optional<TrainingFigures> training_figures(const RunFolder& run);

struct FinalCheckpoint {
    TrainingFigures figures;
    std::string curve;
};
/// The checkpoint that training ended with, if it is intact.
std::optional<FinalCheckpoint> final_checkpoint(const RunFolder& run);

/// The lines of metrics.jsonl that are whole, up to `last_step`.
std::string stored_curve(const RunFolder& run, std::int64_t last_step);
/// The same with those of history.jsonl, each after the curve's line of its step.
std::string stored_record(const RunFolder& run, std::int64_t last_step);
/// What the last of such lines of metrics.jsonl says.
std::optional<TrainingFigures> last_point(const std::string& curve);

/// What the validations in such lines say.
struct Validations {
    Validations(std::string_view curve, double mastery);
    std::optional<std::int64_t> mastered_at;  ///< the first step that reached `mastery`
    std::optional<double> last_loss;
};

/// vocabulary.json: what a model took from the data that it was trained on.
struct StoredVocabulary {
    Vocabulary vocabulary;
    ModelSize size;
    Coverage coverage;
    /// See training_digest(). Format 1 has none, nor `coverage.unoffered`.
    std::string digest;
    std::int64_t earlier_steps = 0;  ///< of the runs that its weights started from

    void save(const RunFolder& folder) const;
    /// A DamagedFile if it is missing or damaged.
    static StoredVocabulary load(const RunFolder& folder);
};

}  // namespace tomnn::host
