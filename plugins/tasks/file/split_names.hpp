#pragma once

#include <string>
#include <vector>

namespace data_file {

/// A split's name for each test file: the file's own or, `with_folders`, behind as many of its
/// folders as tell it from the other files of that name. Names that are still alike get a number.
std::vector<std::string> test_split_names(const std::vector<std::string>& files, bool with_folders);

}  // namespace data_file
