#pragma once

#include <nlohmann/json.hpp>

#include "readers.hpp"

namespace data_file {

using Json = nlohmann::ordered_json;

/// Parses `text`, which starts at line `first_line` of `source`.
Json parse_json(std::string_view text, const std::string& source, std::int64_t first_line);

/// Whether two field names are the same but for letter case and surrounding space.
bool same_name(std::string_view left, std::string_view right);

/// The question in one record of any format. `place` says where the record is.
tomnn::Example example_of(const Json& record, const Fields& fields, const std::string& place);

}  // namespace data_file
