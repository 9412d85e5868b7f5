#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "system/files.hpp"
#include "tomnn/options.hpp"
#include "tomnn/task.hpp"

namespace tomnn::host {

using Json = nlohmann::ordered_json;

/// Never throws: bytes that are not UTF-8 become U+FFFD.
std::string dump(const Json& json, int indent = -1);
Json json_of(const Value& value);
/// `type` is the value's index(), which its JSON may not show.
Value value_from_json(std::size_t type, const Json& json);
Json json_of(const Tags& tags);

/// A file that tomnn wrote. One that does not parse is a DamagedFile.
Json read_json(const std::filesystem::path& file);
/// The same, with an empty object for a file that is missing or damaged.
Json read_json_or_empty(const std::filesystem::path& file);
void write_json(const std::filesystem::path& file, const Json& json, int indent = 2,
                Sync sync = Sync::now);

}  // namespace tomnn::host
