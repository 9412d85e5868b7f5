#pragma once

// From the task's options to its splits, and the items of their files.

#include <string>
#include <vector>

#include "readers.hpp"
#include "tomnn/task.hpp"

namespace data_file {

/// A path of the manifest, which gives one split.
struct Input {
    std::string option, path;
};

struct Loaded {
    std::vector<Items> items;  ///< of each input
    std::vector<std::string> traces;
};

/// Reads each file in its own format. An option that applies to none of them is refused. The items
/// of an input with several files get the tag "file".
Loaded load_files(const std::vector<Input>& inputs, const tomnn::TaskSetup& setup);

/// Keeps the items that task.where asks for.
void select_items(std::vector<Items>& of_inputs, const tomnn::Settings& settings);
/// What the questions of one cluster share: their value of `cluster_tag`, or else their story.
std::uint64_t cluster_key(const Item& item, const std::string& cluster_tag);
/// Takes task.validation_share out of `training`, in whole clusters and whatever the seed.
Items take_validation(Items& training, const tomnn::Settings& settings);

/// Brings all its text into Unicode's normal form C.
void normalize(Item& item);

/// Labels that differ only in letter case, or by a ".0", get the spelling of the first. So a later
/// file, such as a test's, never changes an earlier one. A question that offers two in different
/// letter cases is an InputError.
struct Sameness {
    bool letter_case, whole_numbers;
};
void merge_labels(std::vector<Items>& of_inputs, const std::vector<Input>& inputs,
                  Sameness sameness, bool sequences);

/// A split's name for each test file: the file's own or, `with_folders`, behind as many of its
/// folders as tell it from the other files of that name. Names that are still alike get a number.
std::vector<std::string> test_split_names(const std::vector<std::string>& files, bool with_folders);

}  // namespace data_file
