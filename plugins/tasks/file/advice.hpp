#pragma once

// The lines that a manifest needs in order to read a file. Each text here ends an error message,
// and is empty if there is no advice.

#include "json_text.hpp"
#include "readers.hpp"

namespace data_file {

/// For a record that lacks some of `fields`.
std::string advice_on_fields(const Json& record, const Fields& fields);
/// For a file that no reader could read: a pattern for its lines, or its twin.
std::string advice_on_lines(const std::string& file, std::string_view text);
/// For items whose answers are worked solutions.
std::string advice_on_answers(const Items& items);

}  // namespace data_file
