#pragma once

#include <optional>

#include "manifest/run_spec.hpp"
#include "store/folder.hpp"
#include "system/json.hpp"

namespace tomnn::host {

struct Resources {
    int threads = 1;
    bool gpu = false;
    /// The GPU of a rank that trains with others. Any other process takes the least used.
    int local_rank = -1;
};

/// How far a run is taken.
struct Goal {
    bool is_trial = false;      ///< it is validated, and no test is scored
    std::int64_t pause_at = 0;  ///< see Training::pause_at
    NLOHMANN_DEFINE_TYPE_INTRUSIVE(Goal, is_trial, pause_at)

    bool is_reached_by(const RunFolder& run) const;
};

struct Job {
    const RunSpec* spec;
    RunFolder folder;
    std::optional<RunFolder> after = {};  ///< the stage before it, which must finish first
    Goal goal = {};
    std::int64_t steps = 0;
    double work = 1;  ///< a guess at how long it takes, against other jobs
    bool gpu = false;
};

}  // namespace tomnn::host
