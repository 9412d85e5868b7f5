#pragma once

#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "manifest/resolve.hpp"
#include "store/folder.hpp"

namespace tomnn::host {

/// The settings of a stored run under `overrides`, which may change nothing that shaped its
/// weights: only the task, the evaluators, the evaluation, the device, where plugins are found and
/// the model's test-time options.
RunSpec stored_spec(const RunFolder& run, const std::vector<std::string>& overrides);

/// The same for uses that need the model alone, whose task, data files and evaluators may be gone.
RunSpec stored_model_spec(const RunFolder& run);

/// The task that it was trained on, without those of its data files that are gone.
struct StoredTask {
    /// `spec` is stored_model_spec() of the run.
    StoredTask(const RunFolder& run, const RunSpec& spec);

    Component component;
    Dataset data;
};

}  // namespace tomnn::host
