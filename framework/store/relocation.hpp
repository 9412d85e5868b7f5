#pragma once

// Finds a stored run's files again after its project has moved. Runs store absolute paths, which
// hold when the results move alone; provenance.json adds the way to each from the run's folder,
// which holds when everything moves together.

#include <string>
#include <vector>

#include "manifest/manifest.hpp"
#include "store/folder.hpp"

namespace tomnn::host {

/// For provenance.json: the way from `run` to each absolute path in its resolved.toml.
Json ways_from(const RunFolder& run);

/// The stored path, and where it would be had it moved along with the run.
std::vector<std::string> whereabouts(const RunFolder& run, const std::string& stored);

/// The run whose resolved.toml `file` is, if any.
std::optional<RunFolder> run_of_manifest(const fs::path& file);

/// load_manifest(). If `file` is the resolved.toml of a run, its paths follow the run.
Manifest open_manifest(const fs::path& file, const std::vector<std::string>& overrides);

}  // namespace tomnn::host
