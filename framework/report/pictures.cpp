#include "report/pictures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "report/chart.hpp"

namespace tomnn::report {
namespace {

/// From white to blue at 1, and to red at -1.
std::string cell(double x, double y, double width, double height, double strength) {
    const std::array<double, 3> full =
        strength < 0 ? std::array{213.0, 94.0, 0.0} : std::array{0.0, 84.0, 147.0};
    std::string colour = "#";
    for (const double channel : full)
        colour += fmt::format("{:02X}", std::lround(std::lerp(255.0, channel, std::abs(strength))));
    return fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{}" fill="{}"/>)", x,
                       y, width, height, colour);
}

std::string frame(double x, double y, double width, double height) {
    return fmt::format(
        R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{}" fill="none" stroke="#999999"/>)",
        x, y, width, height);
}

double widest_of(const std::vector<std::string>& labels, std::size_t letters) {
    double widest = 0;
    for (const std::string& label : labels)
        widest = std::max(widest, width_in_pixels(shortened(label, letters)));
    return widest;
}

}  // namespace

Drawing draw(const Heatmap& map, double width) {
    constexpr std::size_t letters = 20;
    constexpr double height = 20;
    const double left = widest_of(map.rows, letters) + 12;
    const auto count = static_cast<double>(map.columns.size());
    const double step = std::max(15.0, (width - left - 12) / count);
    width = left + step * count + 12;
    double least = 0, most = 0;
    for (const std::vector<double>& row : map.values) {
        for (const double value : row) {
            if (!std::isfinite(value)) continue;
            least = std::min(least, value);
            most = std::max(most, value);
        }
    }
    const double reach = std::max({most, -least, 1e-12});

    double y = 10;
    // At the left, which is all that a narrow page shows until it is scrolled.
    std::string svg = heading(map.title, width, y, /*centred=*/false);
    const double top = y;
    for (std::size_t row = 0; row < map.rows.size(); ++row, y += height) {
        svg += text_at(left - 6, y + 14, shortened(map.rows[row], letters), "end");
        for (std::size_t column = 0; column < std::min(map.columns.size(), map.values[row].size());
             ++column) {
            const double strength = map.values[row][column] / reach;
            if (std::isfinite(strength) && std::abs(strength) > 0.004)
                svg += cell(left + step * static_cast<double>(column), y, step, height, strength);
        }
    }
    svg += frame(left, top, step * count, y - top);
    const double widest = widest_of(map.columns, letters);
    for (std::size_t column = 0; column < map.columns.size(); ++column) {
        const double x = left + step * (static_cast<double>(column) + 0.5);
        const std::string label = shortened(map.columns[column], letters);
        svg += widest > step ? upright_text(x + 4, y + 6, label) : text_at(x, y + 16, label);
    }
    y += widest > step ? 0.85 * widest + 24 : 36;
    svg += text_at(left + step * count / 2, y, map.column_label);

    const double from = least < 0 ? -1 : 0;
    constexpr int shades = 20;
    constexpr double key_left = 70, key_step = 7;
    y += 8;
    for (int at = 0; at <= shades; ++at)
        svg += cell(key_left + key_step * at, y, key_step + 0.5, 10,
                    std::lerp(from, 1.0, static_cast<double>(at) / shades));
    svg += frame(key_left, y, key_step * (shades + 1), 10) +
           text_at(key_left - 5, y + 9, fmt::format("{:.3g}", from * reach), "end") +
           text_at(key_left + key_step * (shades + 1) + 5, y + 9, fmt::format("{:.3g}", reach),
                   "start") +
           text_at(key_left, y + 26, shortened(map.value_label, 38), "start");
    return {width, y + 34, svg, fmt::format("{}: {}", map.title, map.value_label)};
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
    const char* colour = colour_of(panel.held_out ? 1 : 0);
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

}  // namespace tomnn::report
