#pragma once

#include <cstdint>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>

namespace tomnn::host {

struct Progress {
    std::int64_t step = 0;
    std::int64_t steps = 0;
    double loss = 0;
    double validation_accuracy = -1;  ///< negative before the first validation
    double questions_per_second = 0;
    double seconds_left = 0;
    NLOHMANN_DEFINE_TYPE_INTRUSIVE(Progress, step, steps, loss, validation_accuracy,
                                   questions_per_second, seconds_left)
};

/// How one run tells of itself. Only cli/ prints.
struct Listener {
    std::function<void(const Progress&)> progress = [](const Progress&) {};
    std::function<void(const std::string&)> note = [](const std::string&) {};
    std::function<void(const std::string&)> warn = [](const std::string&) {};
};

}  // namespace tomnn::host
