#pragma once

// From the task's options to the items of its files.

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

}  // namespace data_file
