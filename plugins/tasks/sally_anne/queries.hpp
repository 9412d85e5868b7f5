#pragma once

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
/// which a mix can bring about.
Queries draw_queries(const Config& config, const Scene& scene, std::int64_t index, int order,
                     std::int64_t count, tomnn::Random random);

}  // namespace sally_anne
