#pragma once

// An output folder as one .tar.gz, with the files that its manifests read.

#include "manifest/manifest.hpp"
#include "store/kept_manifests.hpp"

namespace tomnn::host {

/// Checkpoints are left out, since finished runs have their weights. Returns the paths of the files
/// from outside the folder that went in. One that has changed since it was read is an InputError.
std::vector<std::string> pack(const fs::path& output, const fs::path& archive);

/// Into `folder`, which does not exist yet, and is then an output folder.
void unpack(const fs::path& archive, const fs::path& folder);

/// The manifest, reading the copies of its files where `output` came from an archive. Files that
/// are not as it first read them are an InputError.
Manifest open_kept(const fs::path& output, const KeptManifest& kept);

}  // namespace tomnn::host
