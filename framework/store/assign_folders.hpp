#pragma once

// Decides which runs may join an output folder, and which of those there they are.

#include <functional>
#include <string>
#include <vector>

#include "manifest/resolve.hpp"
#include "store/output_folder.hpp"

namespace tomnn::host {

using Tell = std::function<void(const std::string&)>;
/// Throws an InputError unless the plugins of the spec give what the stored run holds.
using Verify = std::function<void(const RunFolder&, const RunSpec&)>;

/// Gives each run of `sweep` its folder, new or from before. `identities` has one for each.
///
/// Runs that differ from those already here in more than the seed and the swept keys are
/// refused, and nothing is written. In training the evaluators may differ, and until a run is
/// finished so may [evaluation], and in scoring both: such a run is left to be scored again. A
/// lost tomnn.json, run.json or resolved.toml is written again. `tell` hears of these.
///
/// Where [tune] now chooses other values than it did, the earlier runs of that setting keep their
/// folders and leave the index.
///
/// An edited task or model is refused too. One that was rebuilt for a newer tomnn takes the
/// old build's place, if it passes `verify`.
std::vector<RunFolder> assign_folders(const OutputFolder& output, const Sweep& sweep,
                                      const std::vector<Identity>& identities, const Tell& tell,
                                      const Verify& verify = {});

/// Refuses what that would refuse, and writes nothing.
void check_folder(const OutputFolder& output, const Sweep& sweep,
                  const std::vector<Identity>& identities);

}  // namespace tomnn::host
