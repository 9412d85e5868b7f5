#pragma once

// What a figure holds. share/report/specs.js turns that into Vega-Lite, which draws it.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "system/json.hpp"
#include "tomnn/task.hpp"

namespace tomnn::report {

enum class Mark : std::uint8_t {
    points,
    specks,  ///< small and faint, for single seeds
    dashes,
    crosses,
    line,
    dashed_line,
    line_with_band,
    line_and_points,
    level,
    dashed_level,
    band
};

struct Point {
    double x, y;
    double low = std::numeric_limits<double>::quiet_NaN();
    double high = std::numeric_limits<double>::quiet_NaN();
};

/// Each style has a colour and a shape of its own, so that neither has to be told apart.
inline constexpr int neutral_style = -1, faint_style = -2;

struct Series {
    std::string name;  ///< empty to stay out of the legend
    int style;
    Mark mark;
    /// A level lies at its first point's y, and a band between its two points' x.
    std::vector<Point> points;
};

struct Axis {
    std::string label;
    double low = 0, high = 1;
    bool logarithmic = false;
    std::vector<std::string> categories = {};  ///< at 0, 1, ...
    std::vector<double> marks = {};            ///< where to put the ticks, if not at round numbers

    static Axis of(std::string label, std::vector<std::string> names) {
        const double high = static_cast<double>(names.size()) - 0.5;
        return {std::move(label), -0.5, high, false, std::move(names)};
    }
};

/// Where the `place`-th of `count` series stands beside its category.
inline double dodge(std::size_t place, std::size_t count) {
    const auto all = static_cast<double>(count);
    return (static_cast<double>(place) - (all - 1) / 2) * std::min(0.2, 0.76 / all);
}

/// With categories on y, each is a row, and values and their intervals run along x.
struct Chart {
    std::string title;
    Axis x, y;
    std::vector<Series> series = {};

    /// Makes the axis of the values hold them all, and 0.
    void fit_values();
    /// Whether it has nothing but lines of reference.
    bool is_empty() const;
};

struct Heatmap {
    std::string title, column_label, value_label;
    std::vector<std::string> rows = {}, columns = {};
    std::vector<std::vector<double>> values = {};  ///< by row; NaN is left blank
};

struct Figure {
    std::string file_name, title, caption;
    std::vector<Chart> charts = {};
    std::vector<Heatmap> maps = {};
    std::vector<Panel> graphs = {};
};

/// As specs.js takes it.
host::Json json_of(const Figure& figure);

}  // namespace tomnn::report
