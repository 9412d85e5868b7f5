#pragma once

// What the report says of this task.

#include "config.hpp"
#include "tomnn/task.hpp"

namespace sally_anne {

tomnn::SplitNote note_on(const std::string& split, int order, const Config& config);
std::map<std::string, std::string> figure_captions();

}  // namespace sally_anne
