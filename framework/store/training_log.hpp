#pragma once

// metrics.jsonl and history.jsonl. They have no clock times, so that runs compare byte for byte.

#include "store/results.hpp"

namespace tomnn::host {

/// A line of metrics.jsonl.
struct CurvePoint {
    std::int64_t step;
    double loss, learning_rate, gradient_norm;
    std::optional<double> validation_accuracy = {}, validation_loss = {};
    std::map<std::string, double> by_split = {};  ///< the validation accuracies of a mixture
    std::map<std::string, double> scalars = {};   ///< what the model logged at this step

    /// All but the step, by their keys.
    std::vector<std::pair<std::string, double>> values() const;
};
using Curve = std::vector<CurvePoint>;

/// A line of history.jsonl: what the evaluators measured at a step.
struct HistoryPoint {
    std::int64_t step;
    std::vector<MetricRow> metrics;
    NLOHMANN_DEFINE_TYPE_INTRUSIVE(HistoryPoint, step, metrics)
};

struct TrainingLog {
    Curve curve = {};
    std::vector<HistoryPoint> history = {};
};

std::string line_of(const CurvePoint& point);
std::string line_of(const HistoryPoint& point);
template <class Point>
std::string lines_of(const std::vector<Point>& points) {
    std::string lines;
    for (const Point& point : points) lines += line_of(point);
    return lines;
}

/// These skip any line that is not such a point, as the last is while it is being written.
Curve parse_curve(std::string_view lines);
std::vector<HistoryPoint> parse_history(std::string_view lines);
/// From a run's files, up to and with `last_step`.
Curve stored_curve(const RunFolder& run, std::int64_t last_step = INT64_MAX);
std::vector<HistoryPoint> stored_history(const RunFolder& run, std::int64_t last_step);

/// The first step at which validation reached `mastery`.
std::optional<std::int64_t> mastered_at(const Curve& curve, double mastery);

}  // namespace tomnn::host
