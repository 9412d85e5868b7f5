#pragma once

// From the task's options to its splits, and the items of their files.

#include <string>
#include <vector>

#include "readers.hpp"
#include "tomnn/task.hpp"

namespace data_file {

struct Loaded {
    std::vector<Items> items;  ///< of each file
    std::vector<std::string> traces;
};

/// Reads each file in its own format. An option that applies to none of them is refused.
Loaded load_files(const std::vector<std::string>& files, const tomnn::TaskSetup& setup);

/// Brings all its text into Unicode's normal form C.
void normalize(Item& item);

/// Labels that differ only in letter case get the spelling of the first. So a later file, such as
/// a test's, never changes an earlier one. A question that offers two of them is an InputError.
void merge_letter_cases(std::vector<Items>& of_files, const std::vector<std::string>& files,
                        bool sequences);

/// A split's name for each test file: the file's own or, `with_folders`, behind as many of its
/// folders as tell it from the other files of that name. Names that are still alike get a number.
std::vector<std::string> test_split_names(const std::vector<std::string>& files, bool with_folders);

}  // namespace data_file
