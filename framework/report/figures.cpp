#include "report/figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "tomnn/text.hpp"

namespace tomnn::report {
namespace {

const Axis accuracy_axis{"accuracy (%)", 0, 103};

Point percent_at(double x, const std::optional<Estimate>& given) {
    const Estimate estimate = given.value_or(Estimate());
    return {x, 100 * estimate.value, 100 * estimate.low, 100 * estimate.high};
}

Point without_interval(Point point) { return {point.x, point.y}; }

std::string titled(const Group& group) {
    return group.runs.size() > 1 ? fmt::format("{}, {} seeds", group.title(), group.runs.size())
                                 : group.title();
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

Figure scores(const std::vector<Group>& groups) {
    Figure figure{
        "scores", "Accuracy beside the best shortcut",
        "A model shows reasoning only where it beats the best rule that does none. Bars "
        "are 95% intervals: over seeds where a title counts them, and otherwise over questions."};
    for (const Group& group : groups) {
        const std::vector<std::string> splits = headline_splits({group});
        Series model{"model", 1, Mark::points, {}};
        Series shortcut{"best shortcut", 2, Mark::points, {}};
        Series rival{"best rival", 0, Mark::points, {}};
        Series chance{"chance", neutral_style, Mark::points, {}};
        for (std::size_t index = 0; index < splits.size(); ++index) {
            const auto x = static_cast<double>(index);
            model.points.push_back(percent_at(x - 0.25, group.estimate(splits[index], {})));
            shortcut.points.push_back(without_interval(
                percent_at(x + 0.25, group.estimate(splits[index], {"best_shortcut"}))));
            if (const auto best = group.estimate(splits[index], {"best_rival"})) {
                rival.points.push_back(without_interval(percent_at(x + 0.1, best)));
            }
            chance.points.push_back(
                without_interval(percent_at(x, group.estimate(splits[index], {"chance"}))));
        }
        if (std::ranges::none_of(model.points,
                                 [](const Point& point) { return std::isfinite(point.y); })) {
            continue;
        }
        figure.charts.push_back(
            {titled(group),
             {"split", -0.5, static_cast<double>(splits.size()) - 0.5, false, splits},
             accuracy_axis,
             {model, shortcut, chance}});
        if (!rival.points.empty()) figure.charts.back().series.push_back(rival);
    }
    return figure;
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

Figure structures(const std::vector<Group>& groups) {
    Figure figure{"structures", "Accuracy per structure",
                  "Each seed draws its own structures, so a panel shows "
                  "one seed. Lines are means over the held-out ones."};
    for (const Group& group : groups) {
        const Run& run = *group.runs[0];
        const std::vector<Kin> kin = kin_of(run);
        if (kin.empty()) continue;
        const std::string& tag =
            std::ranges::find(run.splits, kin[0].test, &host::ScoredSplit::name)->cluster_tag;
        const std::vector<Point> held_out = by_tag(run, kin[0].test, tag);
        if (held_out.empty()) continue;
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

Figure sizes(const std::vector<Group>& groups) {
    Figure figure{
        "sizes", "Accuracy against size",
        "A panel holds the runs of one model plugin on one "
        "setting of the task. Bars are 95% intervals, over seeds where there are several."};
    std::vector<std::pair<std::string, std::vector<const Group*>>> families;
    std::map<std::string, std::size_t> places;
    for (const Group& group : groups) {
        const Run& run = *group.runs[0];
        if (run.parameters == 0) continue;
        std::vector<std::string> keys{"model.plugin"};
        std::ranges::copy_if(run.swept, std::back_inserter(keys),
                             [](const std::string& key) { return key.starts_with("task."); });
        const std::string title = fmt::format("{}: {}{}", run.experiment, label_of(run, keys),
                                              group.mastered ? "" : " (not mastered)");
        const auto [place, added] = places.emplace(title, families.size());
        if (added) families.push_back({title, {}});
        families[place->second].second.push_back(&group);
    }
    const auto size_of = [](const Group* group) {
        return static_cast<double>(group->runs[0]->parameters);
    };
    const auto varies = [&](const auto& family) {
        return size_of(family.second.front()) != size_of(family.second.back());
    };
    for (auto& family : families) std::ranges::stable_sort(family.second, {}, size_of);
    // Panels of a single size say nothing more than the first figure, where others have several.
    if (std::ranges::any_of(families, varies)) std::erase_if(families, std::not_fn(varies));
    for (const auto& [title, members] : families) {
        const std::vector<Kin> kin = kin_of(*members[0]->runs[0]);
        if (kin.empty() || !members[0]->estimate(kin[0].test, {})) continue;
        Chart chart{title,
                    {"parameters", size_of(members.front()) / 2, size_of(members.back()) * 2, true},
                    accuracy_axis};
        for (int style = 0; style < std::ssize(kin); ++style) {
            Series& series = chart.series.emplace_back(
                Series{kin[style].name, style, Mark::line_and_points, {}});
            for (const Group* group : members) {
                series.points.push_back(
                    percent_at(size_of(group), group->estimate(kin[style].test, {})));
            }
        }
        chart.series.push_back({"chance",
                                neutral_style,
                                Mark::dashed_level,
                                {percent_at(1, members[0]->estimate(kin[0].test, {"chance"}))}});
        figure.charts.push_back(chart);
    }
    return figure;
}

/// At most about 200 points of one quantity of metrics.jsonl.
std::vector<Point> curve_of(const Run& run, const std::string& key, double scale) {
    std::vector<Point> points;
    if (!fs::exists(run.folder.curve())) return points;
    const host::MappedFile file(run.folder.curve());
    std::vector<std::string_view> lines = split_text(file.bytes(), '\n');
    std::erase_if(lines, [quoted = '"' + key + '"'](std::string_view line) {
        return line.find(quoted) == std::string_view::npos;
    });
    const std::size_t stride = lines.size() / 200 + 1;
    for (std::size_t index = (lines.size() - 1) % stride; index < lines.size(); index += stride) {
        auto line = nlohmann::json::parse(lines[index], nullptr, false);
        if (line.is_object() && line["step"].is_number() && line[key].is_number()) {
            points.push_back({line["step"], scale * line[key].get<double>()});
        }
    }
    return points;
}

Figure curves(const std::vector<Group>& groups) {
    Figure figure{"curves", "Learning curves", "A line for each seed."};
    for (const Group& group : groups) {
        Chart loss{group.title(), {"step"}, {"training loss", 0, 1e-3}};
        Chart accuracy{group.title(), {"step"}, {"validation accuracy (%)", 0, accuracy_axis.high}};
        for (const Run* run : group.runs) {
            loss.series.push_back({"", 1, Mark::line, curve_of(*run, "loss", 1)});
            accuracy.series.push_back(
                {"", 0, Mark::line, curve_of(*run, "validation_accuracy", 100)});
            for (const Point& point : loss.series.back().points) {
                loss.y.high = std::max(loss.y.high, 1.05 * point.y);
            }
            accuracy.x.high = loss.x.high = std::max(loss.x.high, static_cast<double>(run->steps));
        }
        for (const Chart* chart : {&loss, &accuracy}) {
            if (!chart->series[0].points.empty()) figure.charts.push_back(*chart);
        }
    }
    return figure;
}

}  // namespace

std::vector<Figure> make_figures(const std::vector<Group>& groups) {
    std::vector<Figure> figures{scores(groups), structures(groups), sizes(groups), curves(groups)};
    std::erase_if(figures, [](const Figure& figure) { return figure.charts.empty(); });
    return figures;
}

}  // namespace tomnn::report
