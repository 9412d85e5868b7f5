#pragma once

// Draws figures as SVG. What they show is figures.hpp's business.

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "tomnn/task_abilities.hpp"

namespace tomnn::report {

enum class Mark : std::uint8_t { points, line, line_and_points, level, dashed_level, band };

struct Point {
    double x, y;
    double low = std::numeric_limits<double>::quiet_NaN();
    double high = std::numeric_limits<double>::quiet_NaN();
};

/// Each style has a colour and a shape of its own, so that neither has to be told apart.
inline constexpr int neutral_style = -1;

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
};

struct Chart {
    std::string title;
    Axis x, y;
    std::vector<Series> series = {};
};

/// The inside of an <svg> of that size.
struct Drawing {
    double width, height;
    std::string content;
    std::string description;

    std::string svg() const;
};

Drawing draw(const Chart& chart);
Drawing draw_graph(const Panel& panel);
/// An entry for each name among the charts' series.
std::vector<Drawing> draw_legend(const std::vector<Chart>& charts);

/// A file that stands alone: a title, a legend and the panels in rows.
std::string compose(const std::string& title, const std::vector<Drawing>& legend,
                    const std::vector<Drawing>& panels);

}  // namespace tomnn::report
