#pragma once

#include <string>
#include <vector>

namespace tomnn::host {

/// Runs another program to its end, with no shell between. If it does not start, or fails, that is
/// a std::runtime_error with what it said. Returns its standard output.
std::string run_program(std::vector<std::string> words);

}  // namespace tomnn::host
