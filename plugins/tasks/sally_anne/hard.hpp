#pragma once

#include <cstdint>
#include <vector>

#include "queries.hpp"

namespace sally_anne {

/// How many questions hard_queries() gives when asked for `wanted`.
std::int64_t hard_size(const Population& population, std::int64_t wanted);

/// Questions of one order, chosen so that each simple rule scores as near chance as it can.
/// At order 2 in the paper's scenes the answer is the first or the last named character's, so the
/// better of those two rules cannot fall below one half.
std::vector<Query> hard_queries(const Population& population, int order, std::int64_t wanted,
                                tomnn::Random random);

}  // namespace sally_anne
