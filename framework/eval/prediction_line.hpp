#pragma once

#include <string>

#include "tomnn/evaluator.hpp"

namespace tomnn::host {

/// Appends a line of predictions/<split>.jsonl. Written by hand, as there can be millions.
void append_prediction(std::string& line, std::int64_t index, const Observation& seen);

}  // namespace tomnn::host
