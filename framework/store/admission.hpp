#pragma once

// Decides which runs may join an output folder, and which of those there they are.

#include <functional>
#include <string>
#include <vector>

#include "manifest/resolve.hpp"
#include "store/folder.hpp"
#include "system/lock.hpp"

namespace tomnn::host {

/// What a folder is for. Only own_report may open one that was made for something else,
/// and it does so beside whoever is using it.
enum class Purpose : std::uint8_t { training, evaluation, scoring, joint_report, own_report };

using Tell = std::function<void(const std::string&)>;
/// Throws an InputError unless the plugins of the spec give what the stored run holds.
using Verify = std::function<void(const RunFolder&, const RunSpec&)>;

/// An output folder that this process alone may write to, or the parts of a sweep.
class OutputFolder {
  public:
    /// Refuses a folder in which it would overwrite something that tomnn did not write.
    explicit OutputFolder(const fs::path& path, Purpose purpose = Purpose::training,
                          bool as_part = false);

    /// A part holds a turn of this around admit(), and everybody around writing the report.
    const FolderLock& lock() const { return lock_; }

    /// Gives each run of `sweep` its folder, new or from before. `identities` has one for each.
    ///
    /// Runs that differ from those already here in more than the seed and the swept keys are
    /// refused, and nothing is written. In training the evaluators may differ, and until a run is
    /// finished so may [evaluation], and in scoring both: such a run is left to be scored again. A
    /// lost tomnn.json, run.json or resolved.toml is written again. `tell` hears of these.
    ///
    /// An edited task or model is refused too. One that was rebuilt for a newer tomnn takes the
    /// old build's place, if it passes `verify`.
    std::vector<RunFolder> admit(const Sweep& sweep, const std::vector<Identity>& identities,
                                 const Tell& tell, const Verify& verify = {}) const;

  private:
    fs::path path_;
    Purpose purpose_;
    FolderLock lock_;
};

}  // namespace tomnn::host
