#pragma once

#include "tomnn/task.hpp"

/// Which data a run of a built-in task gets: 1 or 2 if it began in that folder format, 3 if
/// before release 1.12, else 4. A stored run must go on with the training data that it had, even
/// where a task has been corrected.
inline std::int64_t data_version(const tomnn::TaskSetup& setup) {
    return setup.settings.integer("data version");
}
