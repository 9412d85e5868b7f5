#pragma once

#include "report/card.hpp"
#include "report/figures.hpp"

namespace tomnn::report {

/// A figure, with the SVG that a browser without scripts shows; that is empty if none was drawn.
struct DrawnFigure {
    Figure figure;
    std::string svg;
};

/// report.html. `outputs` are the folders that its runs and searches come from.
std::string page_of(const std::vector<Run>& runs, const std::vector<Group>& groups,
                    const std::vector<DrawnFigure>& figures, const std::vector<fs::path>& outputs,
                    const std::optional<Card>& card);

/// A page with more would be too heavy to open. Its tables and results.csv still have every group.
inline constexpr std::size_t most_groups_drawn = 64;

}  // namespace tomnn::report
