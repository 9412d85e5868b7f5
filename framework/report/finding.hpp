#pragma once

#include "report/records.hpp"

namespace tomnn::report {

/// What the runs show, in sentences: on their training, and then at least one for each evaluator.
std::vector<std::string> finding_of(const Group& group);

/// What a command ends with: the table, and the finding under it.
std::string summary_text(const std::vector<Run>& runs);

}  // namespace tomnn::report
