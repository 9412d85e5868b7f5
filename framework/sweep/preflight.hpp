#pragma once

// The look at every run of a sweep before any starts.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "store/folder.hpp"
#include "sweep/plan.hpp"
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

/// One for each run. Bad input in any is thrown, and so is the failure of a lone run. A worker
/// looks at them, so that a plugin's crash is the failure of its own runs alone.
std::vector<Preflight> preflight(const std::vector<RunSpec>& runs, Depth depth);

/// How that worker sends one.
Json message_of(const Preflight& result);
/// The same for runs whose data differs in the seed at most.
std::string data_key(const RunSpec& spec);
/// In all that a plan has of them.
bool same_splits(const std::vector<Split>& left, const std::vector<Split>& right);

}  // namespace tomnn::host
