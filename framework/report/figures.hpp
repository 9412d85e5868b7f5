#pragma once

#include "report/chart.hpp"
#include "report/records.hpp"

namespace tomnn::report {

struct Figure {
    std::string file_name, title, caption;
    std::vector<Chart> charts = {};
};

/// Those that the runs have numbers for.
std::vector<Figure> make_figures(const std::vector<Group>& groups);

}  // namespace tomnn::report
