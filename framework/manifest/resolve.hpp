#pragma once

#include <functional>
#include <string>
#include <vector>

#include "manifest/run_spec.hpp"

namespace tomnn::host {

// From a manifest to its runs: variants, times the sweep, times the stages.

/// The runs that differ in their seed alone, and what [tune] says to try for them.
struct Setting {
    std::string name;  ///< its variant and its swept values
    std::vector<std::int64_t> seeds;
    Axis grid;        ///< empty if nothing is tuned
    Settings tuning;  ///< see tune_options()
};

/// One seed of a setting, through all its stages.
struct Chain {
    std::string setting;
    Keys values;           ///< that it was given by `Choose`
    std::size_t last_run;  ///< its place in the sweep
};

/// The runs of a manifest. A single run is a sweep of one, and each stage a run after its own.
struct Sweep {
    std::vector<std::string> keys;  ///< those that are swept, other than seed
    std::vector<RunSpec> runs;
    std::vector<std::string> tuned = {};  ///< those of `keys` that [tune] chooses
    std::vector<Setting> settings = {};
    std::vector<Chain> chains = {};
};

/// For one seed of a setting: keys to put over it, once for each chain that is wanted of it.
using Choose = std::function<std::vector<Keys>(const Setting&, bool is_first_seed)>;

/// Loads the plugins and checks every key of every run against their declarations. A tuned key
/// has the first of its values.
Sweep resolve(const Manifest& manifest);
Sweep resolve(const Manifest& manifest, const Choose& choose);
/// The same for an external `model`. What the manifest says of a model and its training is passed
/// over.
Sweep resolve(Manifest manifest, const Component& model);

/// The first run, in its last stage. It is for uses that need the task alone, so the manifest may
/// have no model.
RunSpec resolve_first_task(const Manifest& manifest);

// From the keys of one run to its checked RunSpec.

/// Plugins that other runs of the manifest have, by the key that names them. An option that only
/// those have is left out of this run with a warning, where any other unknown key is an error.
struct OtherPlugins {
    Axis swept = {}, of_variants = {};
};

/// `manifest` has the keys of one run: its sweep and its stages are not read. `model` is null for
/// the manifest's own.
RunSpec resolve_run(const Manifest& manifest, const OtherPlugins& others, const Component* model);

/// The host's tables and the model. The task and the evaluators are left empty.
RunSpec resolve_model(const Manifest& manifest);

/// The options of [tune].
Settings resolve_tuning(const Manifest& manifest);

/// The task alone.
Component resolve_task(const Manifest& manifest);

/// `plugin` alone, with KEY=VALUE overrides that have bare option names.
Component configured(const Plugin& plugin, const std::vector<std::string>& overrides);

}  // namespace tomnn::host
