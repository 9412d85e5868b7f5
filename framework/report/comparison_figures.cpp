#include <fmt/format.h>

#include <cmath>

#include "report/figures.hpp"

namespace tomnn::report {
namespace {

constexpr std::size_t most_ranked = 24;

Figure ranking_figure(const Tasks& tasks) {
    Figure figure{
        "ranking", "Test accuracy",
        "A bar is the 95% interval of the mean over seeds, and each small dot is one seed. The "
        "dashed line is the best shortcut."};
    for (const Ranking& ranking : rankings_of(tasks)) {
        const auto places =
            std::span(ranking.places).first(std::min(most_ranked, ranking.places.size()));
        std::vector<std::string> names;
        for (const Ranking::Place& place : places) names.push_back(place.group->label);
        Chart& chart = figure.charts.emplace_back(
            Chart{ranking.task->title, accuracy_axis, Axis::of("", names)});
        if (const auto shortcut = ranking.task->score(*places[0].group, {"best_shortcut"})) {
            const double x = 100 * shortcut->value;
            chart.series.push_back({"best shortcut",
                                    neutral_style,
                                    Mark::dashed_line,
                                    {{x, chart.y.low}, {x, chart.y.high}}});
        }
        for (int row = 0; const Ranking::Place& place : places) {
            Series seeds{place.group->label, row, Mark::specks, {}};
            for (const Run* run : place.group->runs)
                seeds.points.push_back({point_at(0, ranking.task->score(*run)).y, row + 0.27});
            Point mean = point_at(row, place.score);
            std::swap(mean.x, mean.y);
            chart.series.push_back(std::move(seeds));
            chart.series.push_back({place.group->label, row++, Mark::points, {mean}});
        }
    }
    return figure;
}

/// A line joins the settings of a variant where those differ in model.parameters alone.
template <class Number>
Figure against_budget(Figure figure, const std::string& label, const Tasks& tasks,
                      const Number& number_of) {
    figure.caption =
        std::string("The accuracy is the mean over a task's test splits.") + on_intervals;
    std::vector<std::string> names;
    for (const TaskGroups& task : tasks) {
        std::set<double> values;
        std::map<int, std::map<double, Point>> lines;
        for (const Group& group : task.groups) {
            double x = 0;
            for (const Run* run : group.runs)
                x += number_of(*run) / static_cast<double>(group.runs.size());
            if (x <= 0) continue;
            std::vector<std::string> keys = group.runs[0]->setting_keys();
            const bool sized = std::erase(keys, "model.parameters") > 0;
            std::erase_if(keys, host::is_task_key);
            const std::string name = sized ? label_of(*group.runs[0], keys) : group.label;
            lines[add_once(names, name)].emplace(*values.insert(x).first,
                                                 point_at(x, task.score(group)));
        }
        if (values.empty() || are_equal_in_size(*values.begin(), *values.rbegin())) continue;
        Axis x = axis_through(label, values);
        x.marks.clear();
        if (!x.logarithmic) x = {label, 0, 1.15 * *values.rbegin()};
        Chart& chart = figure.charts.emplace_back(Chart{task.title, x, accuracy_axis});
        for (const auto& [style, points] : lines) {
            Series& series =
                chart.series.emplace_back(Series{names[style], style, Mark::line_and_points, {}});
            for (const auto& [at, point] : points) series.points.push_back(point);
        }
    }
    return figure;
}

/// At each value of `key`, the best of the trials with it.
std::map<double, double> sensitivity_to(const std::string& key, const host::SearchRecord& search) {
    std::map<double, double> best;
    for (const host::TrialRecord& trial : search.trials) {
        if (const auto x = number_in(trial.values, key))
            best[*x] = std::max(best[*x], 100 * trial.validation_accuracy);
    }
    return best;
}

}  // namespace

std::vector<Figure> comparison_figures(const Tasks& tasks) {
    return {ranking_figure(tasks),
            against_budget({"sizes", "Accuracy against size", ""}, "parameters", tasks,
                           [](const Run& run) { return static_cast<double>(run.parameters); }),
            against_budget({"compute", "Accuracy against compute", ""}, "FLOPs of training", tasks,
                           [](const Run& run) { return run.budget.flops; })};
}

std::vector<Figure> tuning_figures(const std::vector<Group>& groups) {
    std::vector<std::string> keys;
    for (const Group& group : groups) {
        for (const std::string& key : group.runs[0]->tuned()) add_once(keys, key);
    }
    std::vector<Figure> figures;
    for (const std::string& key : keys) {
        Chart chart{"", {}, {"validation accuracy (%)", 0, accuracy_axis.high}};
        std::set<double> values;
        for (const Group& group : groups) {
            if (!group.runs[0]->search) continue;
            Series& series = chart.series.emplace_back(Series{
                group.label, static_cast<int>(chart.series.size()), Mark::line_and_points, {}});
            for (const auto& [x, y] : sensitivity_to(key, *group.runs[0]->search))
                series.points.push_back({*values.insert(x).first, y});
        }
        if (values.empty()) continue;
        chart.x = axis_through(key, values);
        figures.push_back({"tuning-" + key,
                           "Sensitivity to " + key,
                           "Each point is a trial on one seed. One that diverged is at 0, and one "
                           "that was stopped is where it stood half-way.",
                           {std::move(chart)}});
    }
    return figures;
}

}  // namespace tomnn::report
