#pragma once

#include "report/records.hpp"

namespace tomnn::report {

/// Of the settings that differ only in `key`, keeps the runs of the one with the best mean
/// validation accuracy and, among equals, the least validation loss. A run that failed counts as 0.
/// No test score is read. A key that cannot be chosen in that way is an InputError.
std::vector<Run> best_on_validation(const std::vector<Run>& runs, const std::string& key);

}  // namespace tomnn::report
