#include "queries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace sally_anne {
namespace {

constexpr int tries_per_scene = 8;
/// The search gives up once fewer than one scene in this many has yielded a question.
constexpr std::int64_t scenes_per_question = 50000;

/// Random questions, of which those are kept that the rival gets wrong. There may be too few.
std::vector<Query> against(const Population& population, int order, int rival, std::int64_t wanted,
                           tomnn::Random random) {
    const int characters = population.group().characters;
    std::vector<Query> found;
    std::set<std::pair<std::int64_t, std::int64_t>> taken;
    for (std::int64_t scenes = 0;
         std::ssize(found) < wanted && scenes < scenes_per_question * (std::ssize(found) + 4);
         ++scenes) {
        const std::int64_t index = random.below(population.size());
        const Scene scene = population.scene(index);
        const Witnesses witnesses(scene);
        for (int tries = 0; tries < tries_per_scene; ++tries) {
            const std::int64_t rank = random.below(arrangements(characters, order));
            const Characters named = arrangement(characters, order, rank);
            if (witnesses.rival_answer(rival, named) != answer_to(scene, named) &&
                taken.emplace(index, rank).second) {
                found.push_back({index, named, random.next(), rival});
                break;
            }
        }
    }
    return found;
}

}  // namespace

int deep_shares(int order) {
    return static_cast<int>(std::ranges::count_if(
        rival_rules, [&](const Rival& rival) { return rival.exact_up_to < order; }));
}

std::vector<Query> deep_queries(const Population& population, int order, std::int64_t wanted,
                                tomnn::Random random, const tomnn::Settings& settings) {
    const int shares = deep_shares(order);
    std::vector<Query> queries;
    for (int rival = 0; rival < shares; ++rival) {
        const std::int64_t share = wanted * (rival + 1) / shares - wanted * rival / shares;
        const std::vector<Query> found =
            against(population, order, rival, share, random.stream(rival));
        if (std::ssize(found) < share) {
            settings.reject(
                "deep_questions",
                fmt::format(
                    "needs {} questions for deep_k{} on which the rival {} is wrong, and this "
                    "setting has too few: {} found in the {} structures that training leaves. Use "
                    "more task.characters and task.interactions (6 and 9 have enough), fewer "
                    "task.train_structures, lower task.test_orders, or fewer deep questions",
                    share, order, rival_rules[rival].name, found.size(),
                    population.structures().size()));
        }
        queries.insert(queries.end(), found.begin(), found.end());
    }
    return queries;
}

}  // namespace sally_anne
