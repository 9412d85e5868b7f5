#pragma once

#include <string>
#include <vector>

#include "manifest/manifest.hpp"
#include "manifest/run_spec.hpp"

namespace tomnn::host {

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
RunSpec resolve_first_task(Manifest manifest);

/// The host's tables and the model. The task and the evaluators are left empty.
RunSpec resolve_model(const Manifest& manifest);

/// The task alone.
Component resolve_task(const Manifest& manifest);

/// The settings of `plugin` alone, from KEY=VALUE overrides with bare option names.
Settings plugin_settings(const Plugin& plugin, const std::vector<std::string>& overrides);

}  // namespace tomnn::host
