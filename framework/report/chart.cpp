#include "report/chart.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace tomnn::report {
namespace {

using host::Json;

/// Five digits are more than a figure shows. What is not finite becomes null.
Json rounded(double value) {
    if (!std::isfinite(value)) return nullptr;
    return std::stod(fmt::format("{:.5g}", static_cast<float>(std::clamp(value, -1e30, 1e30))));
}

Json axis_json(const Axis& axis) {
    return {{"label", axis.label},
            {"domain", {rounded(axis.low), rounded(axis.high)}},
            {"logarithmic", axis.logarithmic},
            {"categories", axis.categories},
            {"ticks", axis.marks}};
}

Json chart_json(const Chart& chart) {
    constexpr std::array marks{
        "points",         "specks",          "dashes", "crosses",      "line", "dashed_line",
        "line_with_band", "line_and_points", "level",  "dashed_level", "band"};
    Json all = Json::array();
    for (const Series& series : chart.series) {
        Json points = Json::array();
        for (const auto& [x, y, low, high] : series.points) {
            if (std::isfinite(x) && std::isfinite(y))
                points.push_back({rounded(x), rounded(y), rounded(low), rounded(high)});
        }
        if (points.empty()) continue;
        all.push_back({{"name", series.name},
                       {"style", series.style},
                       {"mark", marks.at(static_cast<std::size_t>(series.mark))},
                       {"points", std::move(points)}});
    }
    return {{"kind", "chart"},
            {"title", chart.title},
            {"x", axis_json(chart.x)},
            {"y", axis_json(chart.y)},
            {"series", std::move(all)}};
}

Json map_json(const Heatmap& map) {
    Json values = Json::array();
    for (const std::vector<double>& row : map.values)
        std::ranges::transform(row, std::back_inserter(values.emplace_back(Json::array())),
                               rounded);
    return {{"kind", "map"},
            {"title", map.title},
            {"columnLabel", map.column_label},
            {"valueLabel", map.value_label},
            {"rows", map.rows},
            {"columns", map.columns},
            {"values", std::move(values)}};
}

}  // namespace

void Chart::fit_values() {
    const bool along_x = !y.categories.empty();
    double least = 0, most = 0;
    for (const Series& one : series) {
        for (const Point& point : one.points) {
            for (const double value : {along_x ? point.x : point.y, point.low, point.high}) {
                if (!std::isfinite(value)) continue;
                least = std::min(least, value);
                most = std::max(most, value);
            }
        }
    }
    Axis& axis = along_x ? x : y;
    axis.low = 1.05 * least;
    axis.high = most > least ? 1.05 * most : 1;
}

bool Chart::is_empty() const {
    return std::ranges::none_of(series, [](const Series& one) {
        return one.style >= 0 && std::ranges::any_of(one.points, [](const Point& point) {
                   return std::isfinite(point.x + point.y);
               });
    });
}

Json json_of(const Figure& figure) {
    Json panels = Json::array(), graphs = Json::array();
    std::ranges::transform(figure.charts, std::back_inserter(panels), chart_json);
    std::ranges::transform(figure.maps, std::back_inserter(panels), map_json);
    for (const Panel& graph : figure.graphs) {
        graphs.push_back({{"title", graph.title},
                          {"heldOut", graph.held_out},
                          {"nodes", graph.nodes},
                          {"edges", graph.edges}});
    }
    if (!graphs.empty()) panels.push_back({{"kind", "graphs"}, {"graphs", std::move(graphs)}});
    return {{"title", figure.title}, {"panels", std::move(panels)}};
}

}  // namespace tomnn::report
