#pragma once

// A path that may stand for several files. The host and a task must agree on which they are, since
// a run is identified by their content.

#include <filesystem>
#include <string>
#include <vector>

namespace tomnn {

/// The files behind `path`, sorted: itself, all under a folder but hidden ones, or those that match
/// `*`, `?` and `**`. A path that goes on inside a file, as "all.zip/test.csv" does, gives
/// that file. Empty if there are none.
std::vector<std::filesystem::path> files_behind(const std::filesystem::path& path);

/// The name without its endings: "test" for "data/test.jsonl.gz".
std::string bare_name(const std::filesystem::path& file);

/// The file that has `suffix` in place of the ending of `file`: "test.tgt.gz" for "test.src.gz" and
/// ".tgt", unless only "test.tgt" exists. A suffix such as "/labels.txt" is a name in its folder.
std::filesystem::path twin_of(const std::filesystem::path& file, const std::string& suffix);

}  // namespace tomnn
