#pragma once

#include "report/chart.hpp"
#include "report/csv_files.hpp"
#include "report/pictures.hpp"

namespace tomnn::report {

struct Figure {
    std::string file_name, title, caption;
    std::vector<Chart> charts = {};
    std::vector<Heatmap> maps = {};
};

/// Those that have something to show, with the captions that tasks add.
std::vector<Figure> make_figures(const std::vector<Run>& runs, const std::vector<Group>& groups,
                                 const Histories& histories);

// The parts of that.

/// Accuracy by split, by what a task orders its splits by, by cluster, and against swept numbers.
std::vector<Figure> accuracy_figures(const std::vector<Group>& groups);
/// Accuracy, loss and validation against steps, of unfinished `runs` too.
std::vector<Figure> training_figures(const std::vector<Run>& runs, const std::vector<Group>& groups,
                                     const Histories& histories);
/// What evaluators asked for.
std::vector<Figure> evaluator_figures(const std::vector<Group>& groups, const Histories& histories);

inline const Axis accuracy_axis{"accuracy (%)", 0, 103};

/// Shares and differences are drawn times 100.
Point point_at(double x, const std::optional<Estimate>& estimate, Unit unit = Unit::share);
/// At the steps that every run has, counted from the start of their first stage.
std::vector<Point> mean_trace(const Group& group, const Histories& histories,
                              const std::string& split, const Measure& measure, Unit unit);

/// One setting's line on one panel.
struct Line {
    std::string setting, panel;
    std::vector<Point> points;
};
/// The settings share each panel's axes. The panels of a single setting become the lines of one.
std::vector<Chart> arrange(const std::vector<Line>& lines, const Axis& x, const Axis& y, Mark mark);
/// More settings than this get further panels.
inline constexpr std::size_t most_series = 10;

}  // namespace tomnn::report
