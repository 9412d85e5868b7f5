#pragma once

// The look at every run of a sweep before any starts.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "run/plan.hpp"
#include "store/folder.hpp"
#include "system/worker.hpp"

namespace tomnn::host {

enum class Depth : std::uint8_t {
    settings,  ///< the first seed of each setting stands for the others
    seeds,     ///< generated data is set up for each seed, and planned again if its splits differ
    data_warnings  ///< the same, with warnings on the data
};

struct Preflight {
    /// None after a failure, and for a seed for which one that failed was to stand.
    std::optional<Plan> plan = {};
    std::vector<std::string> warnings = {};
    std::string failure = {};  ///< of a plugin
};

/// One for each run. Bad input in any is thrown. Several runs are looked at by a worker, so that a
/// plugin's crash is the failure of its own runs alone.
std::vector<Preflight> preflight(const std::vector<RunSpec>& runs, Depth depth);
/// That worker: the service "preflight".
int serve_preflight(const Json& request, const Send& send);

/// For plugins that an upgrade of tomnn had rebuilt, whose checksums therefore say nothing. It is
/// an InputError unless the task gives the stored run's training data and first test questions, and
/// the model its probabilities for those.
void require_same_behaviour(const RunFolder& run, const RunSpec& spec);

}  // namespace tomnn::host
