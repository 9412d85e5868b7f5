#pragma once

// Finds fields in a record, and the records within one.

#include <optional>
#include <vector>

#include "json_text.hpp"

namespace data_file {

/// Whether two field names are the same but for letter case and surrounding space.
bool same_name(std::string_view left, std::string_view right);
bool has_field(const Json& record, const std::string& name);

/// The field of that name or, failing that, at that dotted path. In a list, a number is a place
/// from 0, and a name is that field of each item. `place` says where the record is.
std::optional<Json> field_of(const Json& record, const std::string& path, const std::string& place);

/// The rows of an object whose fields are columns: lists of one length, or objects by the rows'
/// names. None for any other value.
std::optional<Json> rows_of_columns(const Json& columns);

/// A record for each question in the list at `path`, with its own fields over those around it. None
/// if the record has no such list.
std::optional<std::vector<Json>> questions_in(const Json& record, const std::string& path);

}  // namespace data_file
