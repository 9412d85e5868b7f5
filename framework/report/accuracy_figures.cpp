#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "report/figures.hpp"
#include "tomnn/text.hpp"

namespace tomnn::report {
namespace {

Point reference_at(double x, const Group& group, const std::string& split, const char* metric) {
    return {x, point_at(x, group.estimate(split, {metric})).y};
}

/// Adds a series of reference, unless the chart has the same already.
void add_reference(Chart& chart, const Series& series) {
    const auto same = [&](const Series& other) {
        return other.name == series.name &&
               std::ranges::equal(other.points, series.points,
                                  [](const Point& one, const Point& two) {
                                      return one.x == two.x && std::abs(one.y - two.y) < 0.05;
                                  });
    };
    const bool any = std::ranges::any_of(series.points,
                                         [](const Point& point) { return std::isfinite(point.y); });
    if (any && std::ranges::none_of(chart.series, same))
        chart.series.insert(chart.series.begin(), series);
}

Figure scores(const std::vector<Group>& groups) {
    Figure figure{
        "scores", "Accuracy beside the best shortcut",
        std::string("A model shows reasoning only where it beats the best rule that does none.") +
            on_intervals};
    const std::vector<std::string> splits = headline_splits(groups);
    for (std::size_t number = 0; number < groups.size(); ++number) {
        if (number % most_series == 0)
            figure.charts.push_back({"", Axis::of("split", splits), accuracy_axis});
        const Group& group = groups[number];
        const std::size_t beside =
            std::min(most_series, groups.size() - number / most_series * most_series);
        Series model{groups.size() > 1 ? group.title() : "model",
                     static_cast<int>(number),
                     Mark::points,
                     {}};
        Series shortcut{"best shortcut", neutral_style, Mark::dashes, {}};
        Series rival{"best rival", neutral_style, Mark::crosses, {}};
        Series chance{"chance", faint_style, Mark::dashes, {}};
        for (std::size_t place = 0; place < splits.size(); ++place) {
            const double x = static_cast<double>(place) + dodge(number % most_series, beside);
            model.points.push_back(point_at(x, group.estimate(splits[place], {})));
            shortcut.points.push_back(reference_at(x, group, splits[place], "best_shortcut"));
            rival.points.push_back(reference_at(x, group, splits[place], "best_rival"));
            chance.points.push_back(reference_at(x, group, splits[place], "chance"));
        }
        for (const Series& series : {chance, rival, shortcut})
            add_reference(figure.charts.back(), series);
        figure.charts.back().series.push_back(model);
    }
    return figure;
}

Figure families(const std::vector<Group>& groups) {
    std::vector<std::pair<std::string, std::string>> names;  // and their axes
    std::map<int, std::set<double>> places;
    for (const Group& group : groups) {
        for (const host::ScoredSplit& split : group.runs[0]->splits) {
            if (!split.note.family.empty())
                places[add_once(names, {split.note.family, split.note.axis})].insert(
                    split.note.place);
        }
    }
    Figure figure{"families", "", std::string("Each panel is a family of splits.") + on_intervals};
    for (const auto& [family, all] : places) {
        if (all.size() < 2) continue;
        const auto& [name, axis] = names[family];
        figure.title = "Accuracy against " + axis;
        for (std::size_t number = 0; number < groups.size(); ++number) {
            if (number % most_series == 0)
                figure.charts.push_back({name, axis_through(axis, all), accuracy_axis});
            const Group& group = groups[number];
            Series model{groups.size() > 1 ? group.title() : "model",
                         static_cast<int>(number),
                         Mark::line_and_points,
                         {}};
            Series shortcut{"best shortcut", neutral_style, Mark::dashed_line, {}};
            Series chance{"chance", faint_style, Mark::line, {}};
            std::map<double, std::string> members;
            for (const host::ScoredSplit& split : group.runs[0]->splits) {
                if (split.note.family == name && split.note.axis == axis)
                    members[split.note.place] = split.name;
            }
            for (const auto& [x, split] : members) {
                model.points.push_back(point_at(x, group.estimate(split, {})));
                shortcut.points.push_back(reference_at(x, group, split, "best_shortcut"));
                chance.points.push_back(reference_at(x, group, split, "chance"));
            }
            for (const Series& series : {chance, shortcut})
                add_reference(figure.charts.back(), series);
            figure.charts.back().series.push_back(model);
        }
    }
    return figure;
}

/// A test split, and the seen split that asks the same of training material: test_k2 and seen_k2.
struct Kin {
    std::string name, test, seen;
};

/// Where a task has seen splits, only the test splits with one are drawn.
std::vector<Kin> kin_of(const Run& run) {
    const auto ending = [](const std::string& name) { return name.substr(name.find('_') + 1); };
    std::vector<Kin> matched, all;
    for (const host::ScoredSplit& split : run.splits) {
        if (split.role == "test") all.push_back({split.name, split.name, ""});
        const auto test = std::ranges::find_if(run.splits, [&](const host::ScoredSplit& other) {
            return other.role == "test" && ending(other.name) == ending(split.name);
        });
        if (split.role == "seen" && test != run.splits.end()) {
            matched.push_back({ending(split.name), test->name, split.name});
        }
    }
    return matched.empty() ? all : matched;
}

/// The split's accuracy at each whole-numbered value of `tag`.
std::vector<Point> by_tag(const Run& run, const std::string& split, const std::string& tag) {
    std::vector<Point> points;
    const std::string prefix = tag + "=";
    for (const Row& row : run.rows) {
        if (row.split != split || row.evaluator != Measure().evaluator ||
            row.metric != Measure().metric || !row.slice.starts_with(prefix)) {
            continue;
        }
        std::int64_t value = 0;
        const char* end = row.slice.data() + row.slice.size();
        if (std::from_chars(row.slice.data() + prefix.size(), end, value).ptr == end) {
            points.push_back({static_cast<double>(value), 100 * row.estimate.value});
        }
    }
    return points;
}

/// Accuracy against a tag that counts tokens. With `apart`, each split has a panel or a line.
Figure along(const std::string& tag, bool apart, const std::vector<Group>& groups) {
    std::vector<Line> lines;
    std::set<double> values;
    for (const Group& group : groups) {
        std::map<std::string, std::map<double, Point>> panels;
        for (const host::ScoredSplit& split : group.runs[0]->splits) {
            if (split.role == "seen" || split.note.axis == tag) continue;  // families() has those
            for (const Point& one : by_tag(*group.runs[0], split.name, tag)) {
                const Measure slice{
                    .slice = fmt::format("{}={}", tag, static_cast<std::int64_t>(one.x))};
                panels[apart ? split.name : "tests"].emplace(
                    one.x, point_at(one.x, group.estimate(split.name, slice)));
                values.insert(one.x);
            }
        }
        for (const auto& [panel, points] : panels) {
            Line& line = lines.emplace_back(Line{group.title(), panel, {}});
            for (const auto& [x, point] : points) line.points.push_back(point);
        }
    }
    Figure figure{"by-" + tag, "Accuracy against " + tag, std::string(trim(on_intervals))};
    if (values.size() < 2) return figure;
    if (values.size() > 16) figure.caption = "Each line is a mean over seeds.";
    figure.charts = arrange(lines, axis_through(tag, values), accuracy_axis,
                            values.size() > 16 ? Mark::line : Mark::line_and_points);
    return figure;
}

Figure structures(const std::vector<Group>& groups) {
    Figure figure{"structures", "",
                  "A panel shows one seed. Lines are means over the held-out ones."};
    for (const Group& group : groups) {
        const Run& run = *group.runs[0];
        const std::vector<Kin> kin = kin_of(run);
        if (kin.empty()) continue;
        const std::string& tag =
            std::ranges::find(run.splits, kin[0].test, &host::ScoredSplit::name)->cluster_tag;
        const std::vector<Point> held_out = by_tag(run, kin[0].test, tag);
        if (held_out.size() < 2) continue;
        figure.title = "Accuracy per " + tag;
        Chart chart{fmt::format("{}, seed {}", group.title(), run.identity.settings.at("seed")),
                    {tag, held_out.front().x - 1, held_out.back().x + 1},
                    accuracy_axis};
        chart.series.push_back({"held out",
                                neutral_style,
                                Mark::band,
                                {{held_out.front().x - 0.5, 0}, {held_out.back().x + 0.5, 0}}});
        const auto level = [&](const std::string& split, const Measure& measure) {
            const Estimate* found = run.find(split, measure);
            return std::vector<Point>{{0, found != nullptr ? 100 * found->value : std::nan("")}};
        };
        for (int style = 0; style < std::ssize(kin); ++style) {
            std::vector<Point> points = by_tag(run, kin[style].seen, tag);
            std::ranges::copy(by_tag(run, kin[style].test, tag), std::back_inserter(points));
            for (const Point& point : points) {
                chart.x.low = std::min(chart.x.low, point.x - 1);
                chart.x.high = std::max(chart.x.high, point.x + 1);
            }
            chart.series.push_back({kin[style].name, style, Mark::points, points});
            chart.series.push_back({"", style, Mark::level, level(kin[style].test, {})});
        }
        chart.series.push_back(
            {"chance", neutral_style, Mark::dashed_level, level(kin[0].test, {"chance"})});
        figure.charts.push_back(chart);
    }
    return figure;
}

}  // namespace

std::vector<Figure> accuracy_figures(const std::vector<Group>& groups) {
    std::vector<Figure> figures{scores(groups), families(groups), along("position", true, groups),
                                along("length", false, groups)};
    std::ranges::move(swept_figures(groups, /*of_task=*/false), std::back_inserter(figures));
    figures.push_back(structures(groups));
    return figures;
}

}  // namespace tomnn::report
