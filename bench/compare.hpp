#pragma once

#include <string>
#include <vector>

#include "system/json.hpp"

namespace tomnn::bench {

/// How far the logits, the loss and the gradients of a first step under the settings `exact` move
/// when `changes` are added. A changed step that is on the CPU takes the operations that a GPU
/// would.
host::Json compare_steps(const std::string& manifest, const std::vector<std::string>& exact,
                         const std::vector<std::string>& changes);

}  // namespace tomnn::bench
