#pragma once

#include <optional>

#include "store/results.hpp"

namespace tomnn::host {

/// A run's weights: its final ones, or a checkpoint's.
struct CheckpointRef {
    /// `path` is a run's folder, or a file of weights in it. With `wanted`, it is the run's
    /// checkpoint of that step. Weights that are not there are an InputError.
    explicit CheckpointRef(const fs::path& path, std::optional<std::int64_t> wanted = {});

    /// Of the training up to these weights. A checkpoint has a validation accuracy only if its step
    /// was validated.
    TrainStats stats() const;

    RunFolder run;
    fs::path file;
    std::optional<std::int64_t> step;  ///< none for the final weights
};

}  // namespace tomnn::host
