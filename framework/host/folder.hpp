#pragma once

// The output folder: docs/results.md describes its files.

#include <string>
#include <vector>

#include "host/json.hpp"
#include "host/resolve.hpp"

namespace tomnn::host {

/// Of the folder and of everything in it. Later releases open every earlier one.
inline constexpr int folder_format = 1;

/// Refuses a file of a newer format, by name.
void check_format(std::int64_t format, const fs::path& file);

/// The paths of one run, DIR/runs/<run>.
struct RunFolder {
    fs::path path;

    fs::path identity() const { return path / "run.json"; }
    fs::path resolved() const { return path / "resolved.toml"; }
    fs::path provenance() const { return path / "provenance.json"; }
    fs::path curve() const { return path / "metrics.jsonl"; }
    fs::path events() const { return path / "tensorboard" / "events.out.tfevents.0.tomnn"; }
    fs::path checkpoints() const { return path / "checkpoint"; }
    fs::path weights() const { return path / "model.safetensors"; }
    fs::path vocabulary() const { return path / "vocabulary.json"; }
    fs::path predictions(const std::string& split) const {
        return path / "predictions" / (split + ".jsonl");
    }
    fs::path failure() const { return path / "error.txt"; }
    /// Written last: a run that has it is finished.
    fs::path results() const { return path / "results.json"; }

    std::string name() const { return path.filename().string(); }
    bool finished() const { return fs::exists(results()); }
    /// run.json. A folder that is no run, or is of a newer format, is an InputError.
    Json read_identity() const;
    /// An InputError unless training has finished.
    void require_weights() const;
};

/// DIR/tomnn.json, checked likewise.
Json read_index(const fs::path& folder);
/// The runs of DIR that have begun or are waiting, in the order in which they were added.
std::vector<RunFolder> runs_in(const fs::path& folder);

/// Such as "width-64_seed-0".
std::string run_name(const RunSpec& spec, const std::vector<std::string>& swept_keys);
/// A folder name for what KEY=VALUE overrides change, other than the seed or the sweep.
std::string overrides_name(const std::vector<std::string>& overrides);

/// What a folder is for. Only own_report may open one that was made for something else.
enum class Purpose : std::uint8_t { training, evaluation, joint_report, own_report };

/// An output folder that this process alone may write to.
class OutputFolder {
  public:
    /// Refuses a folder in which it would overwrite something that tomnn did not write.
    explicit OutputFolder(const fs::path& path, Purpose purpose = Purpose::training);

    /// Gives each run of `sweep` its folder, new or from before. Runs that differ from those
    /// already here in more than the seed and the swept keys are refused, and nothing is written.
    std::vector<RunFolder> admit(const Sweep& sweep) const;

  private:
    fs::path path_;
    Purpose purpose_;
    FolderLock lock_;
};

}  // namespace tomnn::host
