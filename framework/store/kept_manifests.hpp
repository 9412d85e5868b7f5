#pragma once

// DIR/reproduction: what it takes to run an output folder again. It has a manifest for each command
// that added runs, the sources of the user's plugins, and the checksums of the other files.

#include "manifest/resolve.hpp"
#include "store/folder.hpp"

namespace tomnn::host {

inline fs::path reproduction_folder(const fs::path& output) { return output / "reproduction"; }

struct KeptManifest {
    std::string folder;             ///< in DIR/reproduction; it holds manifest.toml
    std::vector<std::string> runs;  ///< that it made
    /// By its path as the manifest has it: each data file, library or folder that is not kept.
    std::map<std::string, std::string> checksums;
    NLOHMANN_DEFINE_TYPE_INTRUSIVE(KeptManifest, folder, runs, checksums)
};

/// It takes the place of earlier manifests whose runs are all among `runs`, or are gone. `whole` is
/// resolve() of it.
void keep_manifest(const fs::path& output, const Manifest& manifest, const Sweep& whole,
                   const std::vector<std::string>& runs);
/// In the order in which they were run.
std::vector<KeptManifest> kept_manifests(const fs::path& output);

/// The files of a KeptManifest's entry: itself, those of a folder, or a run's weights and records.
std::vector<fs::path> files_of_input(const fs::path& input);
/// Of all of those together.
std::string checksum_of_input(const fs::path& input);

}  // namespace tomnn::host
