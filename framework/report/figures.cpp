#include "report/figures.hpp"
#include <cmath>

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

Axis axis_through(const std::string& label, const std::set<double>& values) {
    const double least = *values.begin(), most = *values.rbegin();
    const double margin = most > least ? (most - least) / 12 : std::max(1e-9, std::abs(least) / 10);
    Axis axis{label, least - margin, most + margin};
    if (least > 0 && most >= 8 * least) axis = {label, least / 1.4, most * 1.4, true};
    if (values.size() <= 12) axis.marks.assign(values.begin(), values.end());
    return axis;
}

std::optional<double> number_in(const host::Description& settings, const std::string& key) {
    if (!settings.contains(key)) return std::nullopt;
    const Value value = host::parse_value(settings.at(key)).value_or(false);
    if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<double>(*whole);
    const auto* number = std::get_if<double>(&value);
    return number != nullptr ? std::optional(*number) : std::nullopt;
}

namespace {

/// Adds one task's panels to the figures of their names.
void merge(std::vector<Figure> more, const std::string& task, std::vector<Figure>& figures) {
    for (Figure& figure : more) {
        for (Chart& chart : figure.charts) {
            if (!task.empty())
                chart.title = chart.title.empty() || figure.charts.size() == 1
                                  ? task
                                  : task + ": " + chart.title;
        }
        const auto same = std::ranges::find(figures, figure.file_name, &Figure::file_name);
        if (same == figures.end()) {
            figures.push_back(std::move(figure));
            continue;
        }
        if (same->title.empty()) same->title = figure.title;
        if (!figure.title.empty() && figure.title != same->title)
            same->title = "Accuracy along each task's splits";
        std::ranges::move(figure.charts, std::back_inserter(same->charts));
    }
}

/// A setting looks the same in every figure and on every task.
void unify_styles(std::vector<Figure>& figures, const std::vector<Group>& groups) {
    std::vector<std::string> names;
    std::map<std::string, int> styles;
    for (const Group& group : groups)
        styles[group.name] = styles[group.name + group.caveat()] = add_once(names, group.name);
    for (Figure& figure : figures) {
        for (Chart& chart : figure.charts) {
            for (Series& series : chart.series) {
                if (styles.contains(series.name)) series.style = styles.at(series.name);
            }
        }
    }
}

}  // namespace

std::vector<Figure> make_figures(const std::vector<Run>& runs, const std::vector<Group>& groups,
                                 const Histories& histories) {
    const Tasks ranked = tasks_of(groups);
    std::vector<std::string> titles;
    std::map<int, std::vector<Group>> by_task;
    for (const Group& group : groups) add_once(titles, is_comparison(ranked) ? group.task : "");
    if (titles.size() < 2) by_task[0] = groups;
    for (Group group : titles.size() > 1 ? groups : std::vector<Group>()) {
        group.label = group.name;
        group.with_caveat = false;  // which would give a setting two entries in a legend
        by_task[add_once(titles, group.task)].push_back(std::move(group));
    }
    const auto title_of = [&](int task) { return titles.size() > 1 ? titles[task] : ""; };
    std::vector<Figure> figures;
    for (const auto& [task, own] : by_task) merge(accuracy_figures(own), title_of(task), figures);
    merge(swept_figures(groups, /*of_task=*/true), "", figures);
    std::erase_if(figures, [](const Figure& figure) { return figure.charts.empty(); });
    for (Figure& figure :
         is_comparison(ranked) ? comparison_figures(ranked) : std::vector<Figure>()) {
        if (std::ranges::count(figures, figure.file_name, &Figure::file_name) == 0)
            figures.push_back(std::move(figure));
    }
    for (const auto& [task, own] : by_task) merge(tuning_figures(own), title_of(task), figures);
    if (titles.size() > 1) merge(training_figures(runs, {}, histories), "", figures);
    for (const auto& [task, own] : by_task)
        merge(training_figures(titles.size() > 1 ? std::span<const Run>() : runs, own, histories),
              title_of(task), figures);
    if (is_comparison(ranked)) unify_styles(figures, groups);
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
