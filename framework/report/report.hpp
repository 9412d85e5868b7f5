#pragma once

#include "report/records.hpp"

namespace tomnn::report {

/// How much of a report is written. Each has all that comes before it.
enum class Extent : std::uint8_t {
    page,    ///< report.html, for those who follow a running sweep
    tables,  ///< results.csv, history.csv, tuning.csv, any card and figures/*.tex
    svg,     ///< figures/*.svg
    pdf,     ///< figures/*.pdf
};

void write_report(const std::vector<Run>& runs, const fs::path& folder, Extent extent);

/// The output folders that they lie in.
std::vector<fs::path> outputs_of(const std::vector<Run>& runs);

}  // namespace tomnn::report
