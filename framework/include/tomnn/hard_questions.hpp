#pragma once

// Picks the questions of a hard split: those on which no simple rule does better than chance.

#include <cstdint>
#include <span>
#include <vector>

#include "tomnn/random.hpp"

namespace tomnn {

/// For one candidate question: a bit for each of up to 64 rules, set if that rule is right.
using RightRules = std::uint64_t;

/// The places of `count` different `candidates`, in random order, on which each rule scores as near
/// `chance` as it can. Some 32 candidates for each pick leave enough to choose from.
std::vector<std::int64_t> pick_hard_questions(std::span<const RightRules> candidates,
                                              std::int64_t count, double chance, Random& random);

}  // namespace tomnn
