#pragma once

// Finds what an output folder has lost, and what is left to rebuild it from.

#include <optional>
#include <string>
#include <vector>

#include "store/provenance.hpp"
#include "store/results.hpp"

namespace tomnn::host {

bool index_is_intact(const fs::path& folder);
/// The folder's index or, if that is lost, one of the runs that it holds. None if it holds none.
std::optional<Index> index_or_salvage(const fs::path& folder);

/// The run's identity or, if run.json is lost, that which its other files give. None for a folder
/// with no work in it. Work whose settings cannot be told is an InputError.
std::optional<Identity> identity_or_salvage(const RunFolder& run, bool& salvaged);

/// Whether resolved.toml is all there, and has the values of `identity` that shaped training.
bool resolved_is_whole(const RunFolder& run, const Identity& identity);

bool weights_are_whole(const RunFolder& run);
/// Whether it has its final weights, in model.safetensors or in a checkpoint.
bool can_be_scored(const RunFolder& run);

/// The run is no longer finished, and its results are kept until it is again.
void set_results_aside(const RunFolder& run);
/// The checksums that those results recorded.
std::map<std::string, std::string> files_before(const RunFolder& run);
/// Makes the run finished. What an earlier scoring wrote and this one did not is removed, such as a
/// dropped evaluator's files.
void finish_scoring(const RunFolder& run, const Results& results, Provenance& provenance);

/// Looks a finished run over. If anything can be rebuilt, or its tags come from files that no
/// longer have `side_checksums`, it is made unfinished, so that running it does that. Returns a
/// line for the user on that, and one on what is lost for good.
std::vector<std::string> reopen_if_damaged(const RunFolder& run,
                                           const std::vector<std::string>& side_checksums);

}  // namespace tomnn::host
