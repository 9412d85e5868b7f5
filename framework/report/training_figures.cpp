#include <fmt/format.h>

#include <algorithm>

#include "report/figures.hpp"
#include "store/training_record.hpp"
#include "tomnn/text.hpp"

namespace tomnn::report {
namespace {

/// The mean over a group's seeds, from the worst to the best, at about 100 of the steps at which
/// `value` gives a number. A seed that stopped early keeps its last value.
template <class Value>
std::vector<Point> curve_of(const Group& group, const Value& value) {
    std::vector<std::map<std::int64_t, double>> seeds;
    std::set<std::int64_t> steps;
    for (const Run* run : group.runs) {
        auto& own = seeds.emplace_back();
        for (const host::CurvePoint& point : host::stored_curve(run->folder)) {
            if (!std::isnan(value(point)))
                own[*steps.insert(run->earlier_steps + point.step).first] = value(point);
        }
    }
    const std::size_t stride = steps.size() / 100 + 1;
    std::vector<Point> points;
    for (std::size_t left = steps.size(); const std::int64_t step : steps) {
        if (--left % stride != 0) continue;
        std::vector<double> values;
        for (const auto& own : seeds) {
            if (const auto after = own.upper_bound(step); after != own.begin())
                values.push_back(std::prev(after)->second);
        }
        Point& point = points.emplace_back(Point{static_cast<double>(step), mean_of(values).value});
        if (values.size() > 1)
            std::tie(point.low, point.high) =
                std::pair(std::ranges::min(values), std::ranges::max(values));
    }
    return points;
}

double loss_at(const host::CurvePoint& point) { return point.loss; }
double validation_at(const host::CurvePoint& point) {
    return 100 * point.validation_accuracy.value_or(std::nan(""));
}

/// The groups, and each unfinished run that has begun as one of its own.
std::vector<Group> with_unfinished(std::span<const Run> runs, std::vector<Group> groups) {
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
                  "Means over seeds, at the steps that all of them reached, with 95% intervals. "
                  "Every point but the "
                  "last may be on a smaller sample.",
                  arrange(lines, {"step"}, accuracy_axis, Mark::line_with_band)};
    fit_steps(figure.charts);
    return figure;
}

Figure curves(const std::vector<Group>& groups) {
    Figure figure{
        "curves", "Learning curves",
        "A line is the mean over seeds, and its band goes from the lowest seed to the highest."};
    for (std::size_t number = 0; number < groups.size(); ++number) {
        if (number % most_series == 0) {
            figure.charts.push_back({"", {"step"}, {"training loss"}});
            figure.charts.push_back(
                {"", {"step"}, {"validation accuracy (%)", 0, accuracy_axis.high}});
        }
        Chart &loss = figure.charts.end()[-2], &validation = figure.charts.back();
        const std::string name =
            groups.size() > 1 || !groups[number].runs[0]->finished ? groups[number].title() : "";
        const auto style = static_cast<int>(number);
        loss.series.push_back(
            {name, style, Mark::line_with_band, curve_of(groups[number], loss_at)});
        validation.series.push_back(
            {name, style, Mark::line_with_band, curve_of(groups[number], validation_at)});
        loss.fit_values();
    }
    fit_steps(figure.charts);
    return figure;
}

}  // namespace

std::vector<Figure> training_figures(std::span<const Run> runs, const std::vector<Group>& groups,
                                     const Histories& histories) {
    const std::vector<Group> all = with_unfinished(runs, groups);
    return {history_figure(all, histories), curves(all)};
}

}  // namespace tomnn::report
