#include "queries.hpp"

#include <algorithm>

#include "tomnn/hard_questions.hpp"
#include "tomnn/statistics.hpp"

namespace sally_anne {
namespace {

constexpr std::int64_t candidates_per_question = 32;

}  // namespace

std::int64_t hard_size(const Population& population, std::int64_t wanted) {
    return std::min(wanted, population.size() / candidates_per_question);
}

std::vector<Query> hard_queries(const Population& population, int order, std::int64_t wanted,
                                tomnn::Random random) {
    const std::int64_t size = hard_size(population, wanted);
    const std::int64_t candidates = size * candidates_per_question;
    const int characters = population.group().characters;
    std::vector<Query> queries;
    std::vector<tomnn::RightRules> right_rules;
    for (std::int64_t rank = 0; rank < candidates; ++rank) {
        const Query query{
            tomnn::spread(rank, candidates, population.size()),
            arrangement(characters, order, random.below(arrangements(characters, order))),
            random.next()};
        const Scene scene = population.scene(query.scene);
        const int answer = answer_to(scene, query.named);
        tomnn::RightRules right = 0;
        const auto mark = [&](int guess) { right = right << 1 | (guess == answer ? 1 : 0); };
        std::ranges::for_each(rule_answers(scene, query.named, query.lot), mark);
        // Without these, the picks would favour whichever place no reported rule covers.
        std::ranges::for_each(answers_by_place(scene, query.named), mark);
        queries.push_back(query);
        right_rules.push_back(right);
    }
    const double chance = 1 / static_cast<double>(population.scene(0).containers.size());
    std::vector<Query> picked;
    for (const std::int64_t at : tomnn::pick_hard_questions(right_rules, size, chance, random))
        picked.push_back(queries[at]);
    return picked;
}

}  // namespace sally_anne
