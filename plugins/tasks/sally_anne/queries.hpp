#pragma once

// Which questions a split asks: drawn at random, or picked so that some rules fail.

#include <boost/container/small_vector.hpp>
#include <cstdint>

#include "population.hpp"

namespace sally_anne {

/// A question about a scene of a population.
struct Query {
    std::int64_t scene;
    Characters named;
    std::uint64_t lot;  ///< see rule_answers
    int against = -1;   ///< in a deep split, the place in rival_rules of one that is wrong on it
};

using Queries = boost::container::small_vector<Query, 8>;

/// `count` random questions about `scene`, whose number is `index`. They are of one order, or with
/// `order` 0 of the mix of training orders. One comes twice only when its order has none left,
/// which a mix can bring about. About `deep_share` of them are drawn until a rival is wrong.
Queries draw_queries(const Config& config, const Scene& scene, std::int64_t index, int order,
                     std::int64_t count, double deep_share, tomnn::Random random);

/// How many questions hard_queries() gives when asked for `wanted`.
std::int64_t hard_size(const Population& population, std::int64_t wanted);

/// Questions of one order, chosen so that each simple rule scores as near chance as it can.
/// At order 2 in the paper's scenes the answer is the first or the last named character's, so the
/// better of those two rules cannot fall below one half.
std::vector<Query> hard_queries(const Population& population, int order, std::int64_t wanted,
                                tomnn::Random random);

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
