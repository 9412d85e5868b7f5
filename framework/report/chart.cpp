#include "report/chart.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numbers>
#include <set>

#include "report/summary.hpp"

namespace tomnn::report {
namespace {

// The first six are Okabe and Ito's and the rest Tol's, which stay apart under colour blindness.
constexpr std::array colours{"#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7",
                             "#56B4E9", "#882255", "#999933", "#332288", "#888888"};

std::string marker(double x, double y, int style, double radius) {
    constexpr std::array corners{12, 4, 3, 4, 3, 5};
    constexpr std::array turns{0.0, 0.125, 0.0, 0.0, 0.5, 0.0};
    const std::size_t shape = style < 0 ? 3 : (style + style / 30) % corners.size();
    if (shape == 0) {
        return fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}"/>)", x, y, radius,
                           colour_of(style));
    }
    std::string points;
    for (int corner = 0; corner < corners[shape]; ++corner) {
        const double angle =
            2 * std::numbers::pi * (turns[shape] + static_cast<double>(corner) / corners[shape]);
        points += fmt::format("{:.1f},{:.1f} ", x + 1.3 * radius * std::sin(angle),
                              y - 1.3 * radius * std::cos(angle));
    }
    return fmt::format(R"(<polygon points="{}" fill="{}"/>)", points, colour_of(style));
}

struct Scale {
    const Axis& axis;
    double from, to;

    double operator()(double value) const {
        const auto warp = [&](double number) {
            return axis.logarithmic ? std::log(number) : number;
        };
        return std::lerp(
            from, to,
            std::clamp((warp(value) - warp(axis.low)) / (warp(axis.high) - warp(axis.low)), 0.0,
                       1.0));
    }

    std::vector<std::pair<double, std::string>> ticks() const {
        std::vector<std::pair<double, std::string>> ticks;
        ticks.reserve(axis.categories.size());
        for (const std::string& name : axis.categories) {
            ticks.emplace_back(ticks.size(), shortened(name, 26));
        }
        for (const double value : axis.marks) ticks.emplace_back(value, with_suffix(value));
        if (!ticks.empty()) return ticks;
        if (axis.logarithmic) {
            const double decades = std::log10(axis.high / axis.low);
            for (auto power = static_cast<int>(std::floor(std::log10(axis.low)));
                 power <= std::log10(axis.high); ++power) {
                for (const double digit :
                     decades > 2.5 ? std::vector{1.0} : std::vector{1.0, 3.0}) {
                    const double value = digit * std::pow(10, power);
                    if (value >= axis.low && value <= axis.high) {
                        ticks.emplace_back(value, with_suffix(value));
                    }
                }
            }
            return ticks;
        }
        double step = std::pow(10, std::floor(std::log10((axis.high - axis.low) / 6)));
        for (const double factor : {2.0, 2.5, 2.0}) {
            step *= (axis.high - axis.low) / step > 6.5 ? factor : 1;
        }
        for (auto count = static_cast<std::int64_t>(std::ceil(axis.low / step));
             static_cast<double>(count) * step <= axis.high; ++count) {
            ticks.emplace_back(static_cast<double>(count) * step,
                               with_suffix(static_cast<double>(count) * step));
        }
        return ticks;
    }
};

/// Intervals run along x if `sideways`.
std::string draw_series(const Series& series, const Scale& x, const Scale& y,
                        bool sideways = false) {
    std::vector<Point> points = series.points;
    std::erase_if(points, [](const Point& point) {
        return !std::isfinite(point.x) || !std::isfinite(point.y);
    });
    if (points.empty()) return "";
    const char* colour = colour_of(series.style);
    if (series.mark == Mark::band) {
        return fmt::format(R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="{}"/>)",
                           x(points[0].x), y.to, x(points.back().x) - x(points[0].x), y.from - y.to,
                           shade);
    }
    if (series.mark == Mark::level || series.mark == Mark::dashed_level) {
        return line(
            x.from, y(points[0].y), x.to, y(points[0].y), colour,
            series.mark == Mark::level ? R"( stroke-width="1.5")" : R"( stroke-dasharray="5 3")");
    }
    std::string svg;
    if (series.mark == Mark::dashes) {
        for (const Point& point : points)
            svg += line(x(point.x) - 7, y(point.y), x(point.x) + 7, y(point.y), colour,
                        R"( stroke-width="2")");
        return svg;
    }
    if (series.mark == Mark::crosses) {
        for (const Point& point : points)
            svg += fmt::format(R"(<path d="M{:.1f} {:.1f}l6 6m0 -6l-6 6" stroke="{}"/>)",
                               x(point.x) - 3, y(point.y) - 3, colour);
        return svg;
    }
    if (series.mark != Mark::points) {
        svg = fmt::format(R"(<polyline fill="none" stroke="{}" stroke-width="1.6"{} points=")",
                          colour,
                          series.mark == Mark::dashed_line ? R"( stroke-dasharray="2 3")" : "");
        for (const Point& point : points) {
            svg += fmt::format("{:.1f},{:.1f} ", x(point.x), y(point.y));
        }
        svg += "\"/>";
    }
    if ((series.mark == Mark::line || series.mark == Mark::dashed_line) && points.size() > 1)
        return svg;
    for (const Point& point : points) {
        if (std::isfinite(point.low) && std::isfinite(point.high)) {
            constexpr const char* stroke = R"( stroke-width="1.2")";
            svg += sideways
                       ? line(x(point.low), y(point.y), x(point.high), y(point.y), colour, stroke)
                       : line(x(point.x), y(point.low), x(point.x), y(point.high), colour, stroke);
        }
        svg += marker(x(point.x), y(point.y), series.style, points.size() > 20 ? 2.2 : 3.8);
    }
    return svg;
}

double widest_label(const Scale& scale) {
    double widest = 0;
    for (const auto& tick : scale.ticks()) widest = std::max(widest, width_in_pixels(tick.second));
    return widest;
}

/// Returns the ticks and labels of x, and moves `bottom` to below them.
std::string draw_x_axis(const Scale& x, double& bottom) {
    const auto ticks = x.ticks();
    const double widest = widest_label(x);
    const double room =
        (x.to - x.from) / static_cast<double>(std::max<std::size_t>(1, ticks.size()));
    const bool upright = !x.axis.categories.empty() && widest > room;
    std::string svg = line(x.from, bottom, x.to, bottom, ink);
    double last = -1e9;
    for (const auto& [value, label] : ticks) {
        if (x(value) - last < (upright ? 15 : widest)) continue;
        last = x(value);
        svg += line(last, bottom, last, bottom + 4, ink);
        svg +=
            upright ? upright_text(last + 4, bottom + 7, label) : text_at(last, bottom + 17, label);
    }
    bottom += upright ? widest + 22 : 34;
    return svg + text_at((x.from + x.to) / 2, bottom, shortened(x.axis.label, 30));
}

}  // namespace

const char* colour_of(int style) {
    if (style < 0) return style == faint_style ? "#B0B0B0" : ink;
    return colours[style % colours.size()];
}

void Chart::fit_values() {
    const bool sideways = !y.categories.empty();
    Axis& axis = sideways ? x : y;
    axis.low = axis.high = 0;
    for (const Series& one : series) {
        for (const Point& point : one.points) {
            for (const double value : {sideways ? point.x : point.y, point.low, point.high}) {
                if (!std::isfinite(value)) continue;
                axis.low = std::min(axis.low, 1.05 * value);
                axis.high = std::max(axis.high, 1.05 * value);
            }
        }
    }
    axis.high = std::max(axis.high, axis.low + 1e-3);
}

bool Chart::is_empty() const {
    return std::ranges::none_of(series, [](const Series& one) {
        return one.style >= 0 && std::ranges::any_of(one.points, [](const Point& point) {
                   return std::isfinite(point.x + point.y);
               });
    });
}

Drawing draw(const Chart& chart, double width) {
    double top = 10;
    std::string svg = heading(chart.title, width, top);
    const bool sideways = !chart.y.categories.empty();
    const double row = std::clamp(6.0 * static_cast<double>(chart.series.size()), 26.0, 36.0);
    const double height = sideways ? row * static_cast<double>(chart.y.categories.size())
                                   : std::clamp(0.42 * width, 190.0, 320.0);
    const Scale y =
        sideways ? Scale{chart.y, top, top + height} : Scale{chart.y, top + height, top};
    const Scale x{chart.x, widest_label(y) + (sideways ? 8 : 30), width - 22};
    for (const auto& [value, label] : y.ticks()) {
        const double place = y(sideways ? value + 0.5 : value);
        svg += line(x.from, place, x.to, place, "#E6E6E6") +
               text_at(x.from - 6, y(value) + 4, label, "end");
    }
    for (const auto& [value, label] : x.ticks()) {
        if (sideways)
            svg += line(x(value), top, x(value), top + height, value == 0 ? "#999999" : "#F0F0F0");
    }
    std::string on_top;  // where lines meet, the one that is named first shows
    for (const Series& series : chart.series) {
        const std::string drawn = draw_series(series, x, y, sideways);
        if (series.style < 0) svg += drawn;
        if (series.style >= 0) on_top.insert(0, drawn);
    }
    svg += on_top;
    double bottom = top + height;
    svg += line(x.from, top, x.from, bottom, ink);
    svg += draw_x_axis(x, bottom);
    if (!sideways)
        svg += upright_text(14, top + height / 2, shortened(chart.y.label, 28), "middle");
    return {width, bottom + 10, svg,
            fmt::format("{}{}{} against {}", chart.title, chart.title.empty() ? "" : ": ",
                        chart.y.label, chart.x.label)};
}

std::vector<Drawing> draw_legend(const std::vector<Chart>& charts) {
    const Axis unit{""};
    std::set<std::string> named;
    std::vector<Drawing> entries;
    for (const Chart& chart : charts) {
        for (const Series& series : chart.series) {
            if (series.name.empty() || !named.insert(series.name).second) continue;
            const bool wide = series.mark == Mark::line || series.mark == Mark::dashed_line ||
                              series.mark == Mark::band;
            const Series sample{
                "", series.style, series.mark,
                wide ? std::vector<Point>{{0, 0.5}, {1, 0.5}} : std::vector<Point>{{0.5, 0.5}}};
            const std::string name = shortened(series.name, 90);
            entries.push_back(
                {40 + width_in_pixels(name), 20,
                 draw_series(sample, {unit, 2, 24}, {unit, 16, 4}) + text_at(29, 14, name, "start"),
                 name});
        }
    }
    return entries;
}

}  // namespace tomnn::report
