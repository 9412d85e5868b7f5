#pragma once

// Every run takes the same steps: prepare, build, train or restore, evaluate, write.

#include <functional>

#include "store/checkpoint_ref.hpp"
#include "system/listener.hpp"
#include "system/process_group.hpp"

namespace tomnn::host {

struct Resources {
    int threads = 1;
    int slot = 0;  ///< among the processes of this machine; it picks the GPU
};

/// How far a run is taken.
struct Goal {
    bool is_trial = false;      ///< it is validated, and no test is scored
    std::int64_t pause_at = 0;  ///< see Training::pause_at
    NLOHMANN_DEFINE_TYPE_INTRUSIVE(Goal, is_trial, pause_at)

    bool is_reached_by(const RunFolder& run) const;
};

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
