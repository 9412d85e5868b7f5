#pragma once

// Every run takes the same steps: prepare, build, train or restore, evaluate, write.

#include <functional>

#include "store/checkpoint_ref.hpp"
#include "sweep/job.hpp"
#include "system/listener.hpp"
#include "system/process_group.hpp"

namespace tomnn::host {

/// Trains or resumes, then scores. The ranks of `group` train together, and rank 0 scores. A run
/// that has its weights is not trained again.
void train_run(const RunSpec& spec, const RunFolder& folder, Resources resources,
               ProcessGroup& group, const Listener& listener, Goal goal = {});

/// Scores the weights of `saved` as `spec` says. `assign_folder` gives the folder for that, and is
/// only called once nothing stands in the way.
RunFolder evaluate_run(const CheckpointRef& saved, const RunSpec& spec,
                       const std::function<RunFolder()>& assign_folder, Resources resources,
                       const Listener& listener);

}  // namespace tomnn::host
