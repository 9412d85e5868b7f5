#pragma once

#include <optional>
#include <string>

#include "run/plan.hpp"

namespace tomnn::host {

/// What to tell the user if `jobs` such runs at once, each over `ranks`, exceed the memory of the
/// device that they will use.
std::optional<std::string> memory_problem(const RunSpec& spec, const Plan& plan, int jobs,
                                          int ranks);

}  // namespace tomnn::host
