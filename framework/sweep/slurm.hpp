#pragma once

// The parts of a sweep as one array job of Slurm. Its script, logs and exit codes are in DIR/slurm.

#include <map>
#include <string>
#include <vector>

#include "system/files.hpp"

namespace tomnn::host {

class SlurmArray {
  public:
    /// An output folder has one array, which any later command finds by its name.
    explicit SlurmArray(const fs::path& out);

    /// Each job runs `command --part I/parts` in the current folder, with this environment.
    void submit(const std::vector<std::string>& command, std::size_t parts,
                const std::vector<std::string>& sbatch_options) const;
    /// How many of its jobs Slurm holds in each state, such as "running". Empty once all have
    /// ended.
    std::map<std::string, int> queued() const;
    /// The logs of the jobs that did not end well.
    std::vector<fs::path> failures() const;

    const std::string& name() const { return name_; }
    const fs::path& folder() const { return folder_; }

  private:
    fs::path file_of(std::size_t part, const char* suffix) const;

    fs::path folder_;
    std::string name_;
};

}  // namespace tomnn::host
