#include "queries.hpp"

#include <algorithm>

namespace sally_anne {
namespace {

/// A scene may have no question left with its answer at the wanted place. Then any will do.
constexpr int tries_per_place = 256;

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
    Asker(const Scene& scene, bool balanced) : characters_(static_cast<int>(scene.names.size())) {
        if (balanced) witnesses_.emplace(scene);
    }

    Characters ask(int order, tomnn::Random& random) {
        const std::int64_t wanted = witnesses_ ? random.below(order) : 0;
        std::int64_t rank = unasked(order, random);
        for (int tries = 1;
             witnesses_ && tries < tries_per_place &&
             witnesses_->place_of_last_member(arrangement(characters_, order, rank)) != wanted;
             ++tries) {
            rank = unasked(order, random);
        }
        asked_.emplace_back(order, rank);
        ++asked_of_order_[order];
        return arrangement(characters_, order, rank);
    }

  private:
    std::int64_t unasked(int order, tomnn::Random& random) const {
        const std::int64_t different = arrangements(characters_, order);
        std::pair next(order, random.below(different));
        while (asked_of_order_[order] < different &&
               std::ranges::find(asked_, next) != asked_.end()) {
            next.second = random.below(different);
        }
        return next.second;
    }

    int characters_;
    std::optional<Witnesses> witnesses_;  // if answers are balanced
    boost::container::small_vector<std::pair<int, std::int64_t>, 32> asked_;
    std::array<std::int64_t, max_characters + 1> asked_of_order_{};
};

}  // namespace

Queries draw_queries(const Config& config, const Scene& scene, std::int64_t index, int order,
                     std::int64_t count, tomnn::Random random) {
    Asker asker(scene, config.balanced_answers);
    Queries queries;
    while (std::ssize(queries) < count) {
        const Characters named = asker.ask(order > 0 ? order : draw_order(config, random), random);
        queries.push_back({index, named, random.next()});
    }
    return queries;
}

}  // namespace sally_anne
