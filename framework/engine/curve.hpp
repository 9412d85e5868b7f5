#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "host/folder.hpp"

namespace tomnn::engine {

struct CurvePoint {
    std::int64_t step;
    double loss, learning_rate, gradient_norm;
    std::optional<double> validation_accuracy = {}, validation_loss = {};
};

/// One line of metrics.jsonl. It has no clock time, so that runs compare byte for byte.
std::string curve_line(const CurvePoint& point);

/// Writes metrics.jsonl and the TensorBoard events whole, so neither can double back on a resume.
void write_curve(const host::RunFolder& folder, const std::string& lines);

}  // namespace tomnn::engine
