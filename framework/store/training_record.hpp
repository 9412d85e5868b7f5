#pragma once

// What a finished training leaves behind besides its weights, wherever that is still to be found.

#include <optional>
#include <string>

#include "data/coverage.hpp"
#include "data/setup.hpp"
#include "store/training_log.hpp"

namespace tomnn::host {

/// From the run's results, its last checkpoint or the end of its curve.
std::optional<TrainStats> train_stats(const RunFolder& run);

struct FinalCheckpoint {
    TrainStats stats;
    TrainingLog log;
};
/// The checkpoint that training ended with, if it is intact.
std::optional<FinalCheckpoint> final_checkpoint(const RunFolder& run);

/// vocabulary.json: what a model took from the data that it was trained on.
struct StoredVocabulary {
    Vocabulary vocabulary;
    ModelSize size;
    Coverage coverage;
    /// See training_digest(). If it is empty, `coverage.unoffered` is not known either.
    std::string digest;
    std::int64_t earlier_steps = 0;  ///< of the runs that its weights started from

    void save(const RunFolder& folder) const;
    /// A DamagedFile if it is missing or damaged.
    static StoredVocabulary load(const RunFolder& folder);
};

}  // namespace tomnn::host
