#pragma once

// Which runs take a GPU. The choice follows from the run alone, never from a timing, so that a
// command that is run again makes the same one.

#include <string>

#include "sweep/plan.hpp"

namespace tomnn::host {

/// Why no GPU can be used; empty if one can. A worker tries each with a tiny kernel, once.
const std::string& gpu_obstacle();

/// Whether the run is large enough to end sooner on a GPU than on a few cores.
bool gains_from_gpu(const RunSpec& spec, const Plan& plan);

/// Whether the run takes a GPU, if one can be used.
bool wants_gpu(const RunSpec& spec, const Plan& plan);

struct DeviceChoice {
    bool gpu = false;
    std::string warning = {};  ///< if "auto" leaves a GPU of this machine unused
};
/// Asking for a GPU where none can be used is an InputError.
DeviceChoice choose_device(const RunSpec& spec, const Plan& plan);

}  // namespace tomnn::host
