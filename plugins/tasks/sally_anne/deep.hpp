#pragma once

#include <cstdint>
#include <vector>

#include "hard.hpp"

namespace sally_anne {

/// Below it, no rival is ever wrong.
inline constexpr int lowest_deep_order = 3;

/// `wanted` different questions of one order, in equal shares for the rivals that can be wrong at
/// that order: on its share, a rival is wrong. Shares follow one another, so that an evenly spread
/// sample keeps them equal. Too few such questions are an InputError about task.deep_questions.
std::vector<Query> deep_queries(const Population& population, int order, std::int64_t wanted,
                                tomnn::Random random, const tomnn::Settings& settings);

/// How many rivals can be wrong at `order`. They are the first of rival_rules.
int deep_shares(int order);

}  // namespace sally_anne
