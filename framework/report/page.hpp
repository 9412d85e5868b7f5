#pragma once

#include "report/records.hpp"

namespace tomnn::report {

/// Writes results.csv, history.csv, report.html and figures/*.svg into `folder`.
void write_report(const std::vector<Run>& runs, const fs::path& folder);

}  // namespace tomnn::report
