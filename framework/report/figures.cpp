#include "report/figures.hpp"

namespace tomnn::report {

Point point_at(double x, const std::optional<Estimate>& estimate, Unit unit) {
    const auto [value, count, low, high] = estimate.value_or(Estimate());
    const double scale = unit == Unit::plain ? 1 : 100;
    return {x, scale * value, scale * low, scale * high};
}

std::vector<Point> mean_trace(const Group& group, const Histories& histories,
                              const std::string& split, const Measure& measure, Unit unit) {
    const std::vector<const Run*>& runs = group.runs;
    std::map<std::int64_t, std::vector<Estimate>> by_step;
    double earlier = 0;
    for (const Run* run : runs) {
        if (!histories.contains(run)) return {};
        const auto& traces = histories.at(run).traces;
        auto trace =
            traces.find({measure.evaluator, split,
                         measure.slice.empty() ? "worst_share" : measure.slice, measure.metric});
        if (trace == traces.end() && measure.slice.empty())
            trace = traces.find({measure.evaluator, split, "all", measure.metric});
        if (trace == traces.end()) return {};
        for (const auto& [step, estimate] : trace->second) by_step[step].push_back(estimate);
        earlier += static_cast<double>(run->earlier_steps) / static_cast<double>(runs.size());
    }
    std::vector<Point> points;
    for (const auto& [step, estimates] : by_step) {
        if (estimates.size() == runs.size())
            points.push_back(point_at(earlier + static_cast<double>(step),
                                      group.pooled(estimates, split, unit), unit));
    }
    return points;
}

std::vector<Chart> arrange(const std::vector<Line>& lines, const Axis& x, const Axis& y,
                           Mark mark) {
    std::vector<std::string> settings, panels;
    for (const Line& line : lines) {
        if (!line.points.empty()) add_once(settings, line.setting);
    }
    const bool alone = settings.size() == 1;
    std::map<std::pair<std::size_t, int>, Chart> charts;
    for (const Line& line : lines) {
        if (line.points.empty()) continue;
        const int setting = add_once(settings, line.setting), panel = add_once(panels, line.panel);
        const int style = alone ? panel : setting;
        Chart& chart = charts
                           .try_emplace({style / most_series, alone ? 0 : panel},
                                        Chart{alone ? "" : line.panel, x, y})
                           .first->second;
        chart.series.push_back({alone ? line.panel : line.setting, style, mark, line.points});
    }
    std::vector<Chart> all;
    all.reserve(charts.size());
    for (auto& [place, chart] : charts) all.push_back(std::move(chart));
    return all;
}

std::vector<Figure> make_figures(const std::vector<Run>& runs, const std::vector<Group>& groups,
                                 const Histories& histories) {
    std::vector<Figure> figures = accuracy_figures(groups);
    std::ranges::move(training_figures(runs, groups, histories), std::back_inserter(figures));
    std::ranges::move(evaluator_figures(groups, histories), std::back_inserter(figures));
    for (Figure& figure : figures) {
        std::erase_if(figure.charts, [](const Chart& chart) { return chart.is_empty(); });
        // Only what the tasks of all the runs say is true of the figure.
        std::set<std::string> added;
        for (const Group& group : groups) {
            const auto& captions = group.runs[0]->captions;
            added.insert(captions.contains(figure.file_name) ? captions.at(figure.file_name) : "");
        }
        if (added.size() == 1 && !added.begin()->empty()) figure.caption += " " + *added.begin();
    }
    std::erase_if(
        figures, [](const Figure& figure) { return figure.charts.empty() && figure.maps.empty(); });
    return figures;
}

}  // namespace tomnn::report
