#pragma once

#include "json_text.hpp"
#include "readers.hpp"

namespace data_file {

/// Whether two field names are the same but for letter case and surrounding space.
bool same_name(std::string_view left, std::string_view right);
bool has_field(const Json& record, const std::string& name);

/// The question in one record of any format. `place` says where the record is.
Item item_of(const Json& record, const Fields& fields, const std::string& place);

/// Where choices stand in columns and the answers of a whole file are those columns' names, rather
/// than what the columns hold, each answer becomes the choice that it names.
Items with_named_choices(Items items);

}  // namespace data_file
