#include "queries.hpp"

#include <algorithm>

namespace sally_anne {
namespace {

/// A scene may have no question left of the wanted kind. Then another will do.
constexpr int most_tries = 256;

int draw_order(const Config& config, tomnn::Random& random) {
    double left = random.uniform();
    std::size_t place = 0;
    for (; place + 1 < config.train_orders.size() && left >= config.order_weights[place]; ++place) {
        left -= config.order_weights[place];
    }
    return config.train_orders[place];
}

/// Draws the questions of one scene, each as its rank among the arrangements of its order.
class Asker {
  public:
    Asker(const Scene& scene, bool balanced, double deep_share)
        : scene_(&scene),
          characters_(static_cast<int>(scene.names.size())),
          balanced_(balanced),
          deep_share_(deep_share) {
        if (balanced || deep_share > 0) witnesses_.emplace(scene);
    }

    Characters ask(int order, tomnn::Random& random) {
        if (deep_share_ > 0 && order >= lowest_deep_order && random.uniform() < deep_share_) {
            const auto rival = static_cast<std::size_t>(random.below(deep_shares(order)));
            const auto [rank, found] = search(order, random, [&](const Characters& named) {
                return witnesses_->rival_answer(rival, named) != answer_to(*scene_, named);
            });
            if (found) return take(order, rank);
        }
        if (!balanced_) return take(order, unasked(order, random));
        const std::int64_t place = random.below(order);
        return take(order, search(order, random, [&](const Characters& named) {
                               return witnesses_->place_of_last_member(named) == place;
                           }).first);
    }

  private:
    /// The rank of the last question drawn, and whether it is as `wanted`.
    std::pair<std::int64_t, bool> search(int order, tomnn::Random& random,
                                         const auto& wanted) const {
        for (int tries = 1;; ++tries) {
            const std::int64_t rank = unasked(order, random);
            const bool found = wanted(arrangement(characters_, order, rank));
            if (found || tries == most_tries) return {rank, found};
        }
    }

    Characters take(int order, std::int64_t rank) {
        asked_.emplace_back(order, rank);
        ++asked_of_order_[order];
        return arrangement(characters_, order, rank);
    }

    std::int64_t unasked(int order, tomnn::Random& random) const {
        const std::int64_t different = arrangements(characters_, order);
        std::pair next(order, random.below(different));
        while (asked_of_order_[order] < different &&
               std::ranges::find(asked_, next) != asked_.end()) {
            next.second = random.below(different);
        }
        return next.second;
    }

    const Scene* scene_;
    int characters_;
    bool balanced_;
    double deep_share_;
    std::optional<Witnesses> witnesses_;  // if either of those needs them
    boost::container::small_vector<std::pair<int, std::int64_t>, 32> asked_;
    std::array<std::int64_t, max_characters + 1> asked_of_order_{};
};

}  // namespace

Queries draw_queries(const Config& config, const Scene& scene, std::int64_t index, int order,
                     std::int64_t count, double deep_share, tomnn::Random random) {
    Asker asker(scene, config.balanced_answers, deep_share);
    Queries queries;
    while (std::ssize(queries) < count) {
        const Characters named = asker.ask(order > 0 ? order : draw_order(config, random), random);
        queries.push_back({index, named, random.next()});
    }
    return queries;
}

}  // namespace sally_anne
