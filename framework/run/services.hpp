#pragma once

// What a worker does for a sweep: see system/worker.hpp.

#include "manifest/run_spec.hpp"
#include "store/folder.hpp"
#include "system/worker.hpp"

namespace tomnn::host {

/// The other end of sweep/preflight.hpp.
int serve_preflight(const Json& request, const Send& send);
/// That of run_in_workers().
int serve_run(const Json& request, const Send& send);
/// That of gpu_obstacle().
int serve_gpu_probe(const Json& request, const Send& send);

/// For plugins that an upgrade of tomnn had rebuilt, whose checksums therefore say nothing. It is
/// an InputError unless the task gives the stored run's training data and first test questions, and
/// the model its probabilities for those.
void require_same_behaviour(const RunFolder& run, const RunSpec& spec);

}  // namespace tomnn::host
