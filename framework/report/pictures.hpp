#pragma once

// Drawings without axes.

#include "report/svg.hpp"
#include "tomnn/task.hpp"

namespace tomnn::report {

struct Heatmap {
    std::string title, column_label, value_label;
    std::vector<std::string> rows = {}, columns = {};
    std::vector<std::vector<double>> values = {};  ///< by row; NaN is left blank
};

/// It is wider than `width` where its columns need that.
Drawing draw(const Heatmap& map, double width);
Drawing draw_graph(const Panel& panel);

}  // namespace tomnn::report
