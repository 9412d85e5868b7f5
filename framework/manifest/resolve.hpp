#pragma once

#include <string>
#include <vector>

#include "manifest/manifest.hpp"
#include "manifest/run_resolver.hpp"

namespace tomnn::host {

// From a manifest to its runs: variants, times the sweep, times the stages.

/// The runs of a manifest. A single run is a sweep of one, and each stage a run after its own.
struct Sweep {
    std::vector<std::string> keys;  ///< those that are swept, other than seed
    std::vector<RunSpec> runs;
};

/// Loads the plugins and checks every key of every run against their declarations.
Sweep resolve(const Manifest& manifest);
/// The same for an outside `model`. What the manifest says of a model and its training is passed
/// over.
Sweep resolve(Manifest manifest, const Component& model);

/// For uses that need the task alone, so that the manifest may have no model.
RunSpec resolve_first_task(const Manifest& manifest);

}  // namespace tomnn::host
