#pragma once

#include "report/chart.hpp"
#include "report/comparison.hpp"
#include "report/csv_files.hpp"

namespace tomnn::report {

/// Those that have something to show, with the captions that tasks add.
std::vector<Figure> make_figures(const std::vector<Run>& runs, const std::vector<Group>& groups,
                                 const Histories& histories);

// The parts of that.

/// Accuracy by split, by what a task orders its splits by, and by cluster.
std::vector<Figure> accuracy_figures(const std::vector<Group>& groups);
/// Accuracy against swept numbers: those of the task, or the others.
std::vector<Figure> swept_figures(const std::vector<Group>& groups, bool of_task);
/// The ranking, and accuracy against size and compute.
std::vector<Figure> comparison_figures(const Tasks& tasks);
/// Validation against each tuned key.
std::vector<Figure> tuning_figures(const std::vector<Group>& groups);
/// Accuracy, loss and validation against steps, of unfinished `runs` too.
std::vector<Figure> training_figures(std::span<const Run> runs, const std::vector<Group>& groups,
                                     const Histories& histories);
/// What evaluators asked for.
std::vector<Figure> evaluator_figures(const std::vector<Group>& groups, const Histories& histories);

inline constexpr const char* on_intervals =
    " Bars are 95% intervals: over questions and, where there are several, over seeds.";

inline const Axis accuracy_axis{"accuracy (%)", 0, 103};

/// With a tick at each value, and in logarithms if they span a factor of 8.
Axis axis_through(const std::string& label, const std::set<double>& values);
/// None for a setting that is no number.
std::optional<double> number_in(const host::Description& settings, const std::string& key);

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
