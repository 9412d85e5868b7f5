#pragma once

// The output folder: docs/results.md describes its files.

#include <optional>
#include <string>
#include <vector>

#include "store/identity.hpp"

namespace tomnn::host {

/// Of the folder and of everything in it. Later releases open every earlier one.
inline constexpr int folder_format = 3;

/// Refuses a file of a newer format, by name.
void check_format(std::int64_t format, const fs::path& file);

/// The paths of one run, DIR/runs/<run>.
struct RunFolder {
    fs::path path;

    fs::path identity() const { return path / "run.json"; }
    fs::path resolved() const { return path / "resolved.toml"; }
    fs::path provenance() const { return path / "provenance.json"; }
    fs::path curve() const { return path / "metrics.jsonl"; }
    fs::path history() const { return path / "history.jsonl"; }
    fs::path progress() const { return path / "progress.json"; }
    fs::path events() const { return path / "tensorboard" / "events.out.tfevents.0.tomnn"; }
    fs::path checkpoints() const { return path / "checkpoint"; }
    fs::path kept() const { return path / "kept"; }
    fs::path sources() const { return path / "source"; }
    fs::path weights() const { return path / "model.safetensors"; }
    fs::path vocabulary() const { return path / "vocabulary.json"; }
    fs::path trained_questions() const { return path / "trained_questions.safetensors"; }
    fs::path predictions(const std::string& split) const {
        return path / "predictions" / (split + ".jsonl");
    }
    fs::path failure() const { return path / "error.txt"; }
    /// Written last: a run that has it is finished.
    fs::path results() const { return path / "results.json"; }
    /// Where results wait while the run is scored again, so that a failure loses nothing.
    fs::path old_results() const { return path / "results.old.json"; }

    std::string name() const { return path.filename().string(); }
    /// DIR, if the run lies in one.
    fs::path output() const { return fs::weakly_canonical(path).parent_path().parent_path(); }
    bool finished() const { return fs::exists(results()); }
    /// Whether anything here took time to make.
    bool holds_work() const;
    /// Those that training resumes from, the newest first.
    std::vector<fs::path> checkpoint_files() const;
    /// run.json. A folder that is no run, or is of a newer format, is an InputError; one that has
    /// lost the file is a DamagedFile.
    Identity read_identity() const;
};

/// The name of a checkpoint's file, and back.
std::string checkpoint_name(std::int64_t step);
std::optional<std::int64_t> step_of_checkpoint(const fs::path& file);
/// The newest first.
std::vector<fs::path> checkpoints_in(const fs::path& folder);

/// DIR/tomnn.json.
struct Index {
    std::string command;             ///< that made the folder
    std::vector<std::string> swept;  ///< keys
    std::vector<std::string> runs;   ///< in the order in which they were added
};
inline fs::path index_file(const fs::path& folder) { return folder / "tomnn.json"; }
/// Of `tomnn score`: the replies of its model.
inline fs::path answers_file(const fs::path& folder) { return folder / "answers.jsonl"; }
/// Checked as read_identity() is.
Index read_index(const fs::path& folder);
void write_index(const fs::path& folder, const Index& index);

/// What to do about a damaged file, to end a message with.
inline constexpr std::string_view rebuild_advice =
    "; run the command that made this folder again, and it rebuilds what it can";

/// The run of DIR that its index lists as `name`.
RunFolder run_in(const fs::path& folder, const std::string& name);
/// The runs of DIR that have begun or are waiting, in the order in which they were added.
std::vector<RunFolder> runs_in(const fs::path& folder);

/// Whether the value says that a run has no variant or no stages, which names then leave out.
bool is_unset(const std::string& key, const std::string& value);
/// Such as "width-64_seed-0", or "hybrid_seed-0" for a variant.
std::string run_name(const Description& values, const std::vector<std::string>& swept_keys);
/// A folder name for what KEY=VALUE overrides change, other than the seed or the sweep.
std::string overrides_name(const std::vector<std::string>& overrides);

}  // namespace tomnn::host
