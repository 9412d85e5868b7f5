#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace data_file {

using Json = nlohmann::ordered_json;

/// Parses `text`, which starts at line `first_line` of `source`. A bare NaN or Infinity, as
/// Python writes them, is null. A key twice in the outermost object is refused. With
/// `keep_digits`, an integer that may not fit 64 bits becomes its text, and is not rounded.
Json parse_json(std::string_view text, const std::string& source, std::int64_t first_line,
                bool keep_digits);

}  // namespace data_file
