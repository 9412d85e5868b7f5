#pragma once

// Makes one text of those that people read as one.

#include "readers.hpp"

namespace data_file {

/// Brings all its text into Unicode's normal form C.
void normalize(Item& item);

/// Labels that differ only in letter case get the spelling of the first. So a later file, such as
/// a test's, never changes an earlier one. A question that offers two of them is an InputError.
void merge_letter_cases(std::vector<Items>& of_files, const std::vector<std::string>& files,
                        bool sequences);

}  // namespace data_file
