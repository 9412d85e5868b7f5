#include "report/chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <set>

#include "report/summary.hpp"
#include "tomnn/text.hpp"

namespace tomnn::report {
namespace {

// Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
constexpr std::array colours{"#D55E00", "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9"};
constexpr const char* ink = "#222222";
constexpr const char* shade = "#E2E2E2";
constexpr double letter_width = 7.3;  // a generous mean, at the font size of 12

const char* colour_of(int style) { return style < 0 ? ink : colours[style % colours.size()]; }
double width_in_pixels(std::string_view text) {
    return letter_width * static_cast<double>(width_of(text));
}

std::string text_at(double x, double y, std::string_view text, std::string_view anchor = "middle",
                    std::string_view more = "") {
    return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}"{}>{}</text>)", x, y, anchor,
                       more, escape_xml(text));
}

std::string line(double x1, double y1, double x2, double y2, std::string_view colour,
                 std::string_view more = "") {
    return fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="{}"{}/>)", x1, y1, x2, y2,
                       colour, more);
}

std::string marker(double x, double y, int style, double radius) {
    constexpr std::array corners{12, 4, 3, 4, 3, 5};
    constexpr std::array turns{0.0, 0.125, 0.0, 0.0, 0.5, 0.0};
    const std::size_t shape = style < 0 ? 3 : (style + style / colours.size()) % corners.size();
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

std::string shortened(const std::string& text, std::size_t letters) {
    return width_of(text) <= letters ? text : fmt::format("{:.{}}…", text, letters - 1);
}

std::vector<std::string> wrapped(const std::string& text, std::size_t letters) {
    std::vector<std::string> lines(1);
    for (const std::string_view word : split_text(text, ' ')) {
        if (!lines.back().empty() && width_of(lines.back()) + 1 + width_of(word) > letters) {
            lines.emplace_back();
        }
        lines.back()
            .append(lines.back().empty() ? "" : " ")
            .append(shortened(std::string(word), letters));
    }
    return lines;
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
            ticks.emplace_back(ticks.size(), shortened(name, 12));
        }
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

std::string draw_series(const Series& series, const Scale& x, const Scale& y) {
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
    if (series.mark != Mark::points) {
        svg =
            fmt::format(R"(<polyline fill="none" stroke="{}" stroke-width="1.4" points=")", colour);
        for (const Point& point : points) {
            svg += fmt::format("{:.1f},{:.1f} ", x(point.x), y(point.y));
        }
        svg += "\"/>";
    }
    if (series.mark == Mark::line && points.size() > 1) return svg;
    for (const Point& point : points) {
        if (std::isfinite(point.low) && std::isfinite(point.high)) {
            svg += line(x(point.x), y(point.low), x(point.x), y(point.high), colour,
                        R"( stroke-width="1.5")");
        }
        svg += marker(x(point.x), y(point.y), series.style, points.size() > 30 ? 1.7 : 3.8);
    }
    return svg;
}

}  // namespace

std::string Drawing::svg() const {
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0:.0f} {1:.0f}" width="{0:.0f}" height="{1:.0f}" role="img" )"
        R"(aria-label="{2}" font-family="Helvetica, Arial, sans-serif" font-size="12" fill="{3}">{4}</svg>)",
        width, height, escape_xml(description), ink, content);
}

Drawing draw(const Chart& chart) {
    constexpr double width = 360;
    std::string svg;
    double top = 10;
    for (const std::string& part : wrapped(chart.title, 44)) {
        svg += text_at(width / 2, (top += 15) - 9, part, "middle", R"( font-weight="bold")");
    }
    const Scale x{chart.x, 52, width - 16};
    const Scale y{chart.y, top + 190, top};
    for (const auto& [value, label] : y.ticks()) {
        svg += line(x.from, y(value), x.to, y(value), "#EDEDED") +
               text_at(x.from - 6, y(value) + 4, label, "end");
    }

    const auto ticks = x.ticks();
    double widest = 0;
    for (const auto& tick : ticks) widest = std::max(widest, width_in_pixels(tick.second));
    const double room =
        (x.to - x.from) / static_cast<double>(std::max<std::size_t>(1, ticks.size()));
    const bool upright = !chart.x.categories.empty() && widest > room;
    const auto stride = static_cast<std::size_t>(std::ceil(15 / room));
    for (std::size_t index = 0; index < ticks.size(); index += stride) {
        const double place = x(ticks[index].first);
        svg += line(place, y.from, place, y.from + 4, ink);
        svg += upright ? text_at(-y.from - 7, place + 4, ticks[index].second, "end",
                                 R"svg( transform="rotate(-90)")svg")
                       : text_at(place, y.from + 17, ticks[index].second);
    }
    for (const Series& series : chart.series) svg += draw_series(series, x, y);
    const double bottom = y.from + (upright ? widest + 22 : 34);
    svg += line(x.from, y.to, x.from, y.from, ink) + line(x.from, y.from, x.to, y.from, ink);
    svg += text_at((x.from + x.to) / 2, bottom, shortened(chart.x.label, 40));
    svg += text_at(-(y.from + y.to) / 2, 14, chart.y.label, "middle",
                   R"svg( transform="rotate(-90)")svg");
    return {width, bottom + 10, svg,
            fmt::format("{}: {} against {}", chart.title, chart.y.label, chart.x.label)};
}

Drawing draw_graph(const Panel& panel) {
    const auto count = static_cast<double>(panel.nodes.size());
    const double size = count > 6 ? 124 : 92;
    constexpr double node_radius = 8;
    const auto place = [&](int node) {
        const double angle = 2 * std::numbers::pi * node / count;
        return Point{size / 2 + (size / 2 - 14) * std::sin(angle),
                     size / 2 - (size / 2 - 14) * std::cos(angle)};
    };
    const char* colour = colours[panel.held_out ? 0 : 1];
    std::string svg = panel.held_out
                          ? fmt::format(R"(<rect width="{}" height="{}" rx="6" fill="{}"/>)", size,
                                        size + 16, shade)
                          : "";
    for (const auto& [from, to] : panel.edges) {
        const Point start = place(from);
        const Point end = place(to);
        const double length = std::hypot(end.x - start.x, end.y - start.y);
        if (!(length > 0)) continue;
        const Point along{(end.x - start.x) / length, (end.y - start.y) / length};
        const Point tip{end.x - node_radius * along.x, end.y - node_radius * along.y};
        const Point base{tip.x - 6 * along.x, tip.y - 6 * along.y};
        svg += fmt::format(
            R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}l{:.1f} {:.1f}L{:.1f} {:.1f}l{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="{}"/>)",
            start.x, start.y, base.x, base.y, 2 * along.y, -2 * along.x, tip.x, tip.y,
            -6 * along.x - 2 * along.y, -6 * along.y + 2 * along.x, base.x, base.y, ink);
    }
    for (int node = 0; node < std::ssize(panel.nodes); ++node) {
        svg += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}"/>)", place(node).x,
                           place(node).y, node_radius, colour);
        svg += text_at(place(node).x, place(node).y + 3.5, shortened(panel.nodes[node], 2),
                       "middle", R"( fill="white" font-size="10")");
    }
    const std::string title =
        fmt::format("{} {}", shortened(panel.title, 6), panel.held_out ? "held out" : "training");
    return {size, size + 16,
            svg + text_at(size / 2, size + 10, title, "middle", R"( font-size="11")"), title};
}

std::vector<Drawing> draw_legend(const std::vector<Chart>& charts) {
    const Axis unit{""};
    std::set<std::string> named;
    std::vector<Drawing> entries;
    for (const Chart& chart : charts) {
        for (const Series& series : chart.series) {
            if (series.name.empty() || !named.insert(series.name).second) continue;
            const bool wide = series.mark == Mark::line || series.mark == Mark::band;
            const Series sample{
                "", series.style, series.mark,
                wide ? std::vector<Point>{{0, 0.5}, {1, 0.5}} : std::vector<Point>{{0.5, 0.5}}};
            const std::string name = shortened(series.name, 36);
            entries.push_back(
                {40 + width_in_pixels(name), 20,
                 draw_series(sample, {unit, 2, 24}, {unit, 16, 4}) + text_at(29, 14, name, "start"),
                 name});
        }
    }
    return entries;
}

std::string compose(const std::string& title, const std::vector<Drawing>& legend,
                    const std::vector<Drawing>& panels) {
    double natural = 0;
    for (const Drawing& panel : panels) natural += panel.width + 4;
    const double width = std::clamp(natural, 372.0, panels.size() == 4 ? 736.0 : 1104.0);
    std::string svg = R"(<rect width="100%" height="100%" fill="white"/>)";
    double y = 6;
    for (const std::string& part : wrapped(title, static_cast<std::size_t>(width / 9))) {
        svg += text_at(8, y += 18, part, "start", R"( font-size="15" font-weight="bold")");
    }
    for (const auto* drawings : {&legend, &panels}) {
        double x = 4;
        double row_height = 0;
        y += 6;
        for (const Drawing& drawing : *drawings) {
            if (x > 4 && x + drawing.width > width) {
                x = 4;
                y += std::exchange(row_height, 0) + 4;
            }
            svg += fmt::format(R"svg(<g transform="translate({:.0f} {:.0f})">{}</g>)svg", x, y,
                               drawing.content);
            x += drawing.width + 4;
            row_height = std::max(row_height, drawing.height);
        }
        y += row_height;
    }
    return Drawing{width, y + 6, svg, title}.svg() + "\n";
}

}  // namespace tomnn::report
