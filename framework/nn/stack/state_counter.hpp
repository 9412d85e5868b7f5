#pragma once

#include "tomnn/nn/model.hpp"

namespace tomnn::nn {

struct StateCount {
    std::int64_t numbers = 0;
    std::int64_t unknown_operations =
        0;  ///< that cross tokens, and whose state is not in `numbers`
};

/// What a model on a Stack keeps of `length` tokens. It runs the model on one token to find out.
StateCount count_state(Model& model, std::int64_t length);

}  // namespace tomnn::nn
