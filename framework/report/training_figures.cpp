#include <fmt/format.h>

#include <algorithm>

#include "report/figures.hpp"
#include "store/training_record.hpp"
#include "tomnn/text.hpp"

namespace tomnn::report {
namespace {

/// At most about 200 points of the curve, of those at which `value` gives a number.
template <class Value>
std::vector<Point> curve_of(const Run& run, host::Curve curve, const Value& value) {
    std::erase_if(curve, [&](const host::CurvePoint& point) { return std::isnan(value(point)); });
    const std::size_t stride = curve.size() / 200 + 1;
    std::vector<Point> points;
    for (std::size_t index = (curve.size() - 1) % stride; index < curve.size(); index += stride)
        points.push_back(
            {static_cast<double>(run.earlier_steps + curve[index].step), value(curve[index])});
    return points;
}

double loss_at(const host::CurvePoint& point) { return point.loss; }
double validation_at(const host::CurvePoint& point) {
    return 100 * point.validation_accuracy.value_or(std::nan(""));
}

/// The groups, and each unfinished run that has begun as one of its own.
std::vector<Group> with_unfinished(const std::vector<Run>& runs, std::vector<Group> groups) {
    for (const Run& run : runs) {
        if (run.finished || !fs::exists(run.folder.curve()) || groups.size() >= 64) continue;
        groups.push_back({fmt::format("{} ({})", run.folder.name(),
                                      run.failure.empty() ? "not finished" : "failed"),
                          {&run}});
    }
    return groups;
}

void fit_steps(std::vector<Chart>& charts) {
    double last = 1;
    for (const Chart& chart : charts) {
        for (const Series& series : chart.series) {
            if (!series.points.empty()) last = std::max(last, series.points.back().x);
        }
    }
    for (Chart& chart : charts) chart.x.high = last;
}

Figure history_figure(const std::vector<Group>& groups, const Histories& histories) {
    std::vector<Line> lines;
    const std::vector<std::string> tests = headline_splits(groups);
    for (const Group& group : groups) {
        if (!histories.contains(group.runs[0])) continue;
        for (const std::string& split :
             tests.empty() ? histories.at(group.runs[0]).splits : tests) {
            lines.push_back(
                {group.title(), split, mean_trace(group, histories, split, {}, Unit::share)});
        }
    }
    Figure figure{"history", "Accuracy against steps",
                  "Means over seeds, at the steps that all of them reached. Every point but the "
                  "last may be on a smaller sample.",
                  arrange(lines, {"step"}, accuracy_axis, Mark::line)};
    fit_steps(figure.charts);
    return figure;
}

Figure curves(const std::vector<Group>& groups) {
    Figure figure{"curves", "Learning curves", "A line for each seed."};
    for (std::size_t number = 0; number < groups.size(); ++number) {
        if (number % most_series == 0) {
            figure.charts.push_back({"", {"step"}, {"training loss"}});
            figure.charts.push_back(
                {"", {"step"}, {"validation accuracy (%)", 0, accuracy_axis.high}});
        }
        Chart &loss = figure.charts.end()[-2], &validation = figure.charts.back();
        const std::string name = groups.size() > 1 ? groups[number].title() : "";
        for (const Run* run : groups[number].runs) {
            const host::Curve curve = host::stored_curve(run->folder);
            loss.series.push_back(
                {name, static_cast<int>(number), Mark::line, curve_of(*run, curve, loss_at)});
            validation.series.push_back(
                {name, static_cast<int>(number), Mark::line, curve_of(*run, curve, validation_at)});
        }
        loss.fit_values();
    }
    fit_steps(figure.charts);
    return figure;
}

}  // namespace

std::vector<Figure> training_figures(const std::vector<Run>& runs, const std::vector<Group>& groups,
                                     const Histories& histories) {
    const std::vector<Group> all = with_unfinished(runs, groups);
    return {history_figure(all, histories), curves(all)};
}

}  // namespace tomnn::report
