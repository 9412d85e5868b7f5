#include "queries.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>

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
    std::map<unsigned, std::vector<Query>> by_right_rules;
    for (std::int64_t rank = 0; rank < candidates; ++rank) {
        const Query query{
            tomnn::spread(rank, candidates, population.size()),
            arrangement(characters, order, random.below(arrangements(characters, order))),
            random.next()};
        const Scene scene = population.scene(query.scene);
        const int answer = answer_to(scene, query.named);
        unsigned right = 0;
        const auto mark = [&](int guess) { right = right << 1 | (guess == answer ? 1 : 0); };
        std::ranges::for_each(rule_answers(scene, query.named, query.lot), mark);
        // Without these, the picks would favour whichever place no reported rule covers.
        std::ranges::for_each(answers_by_place(scene, query.named), mark);
        by_right_rules[right].push_back(query);
    }

    // Each pick is of the kind that does most to bring the rules to chance. A rule above chance
    // counts for far more than one below, which only its opposite could exploit.
    const double chance = 1 / static_cast<double>(population.scene(0).containers.size());
    const auto cost = [&](double right, double picks) {
        const double excess = right / picks - chance;
        return excess > 0 ? std::cosh(40 * excess) : std::cosh(8 * excess);
    };
    std::vector<double> right(rule_names.size() + 2 * static_cast<std::size_t>(order));
    std::vector<double> if_right(right.size());
    std::vector<Query> picked;
    while (std::ssize(picked) < size) {
        const auto picks = static_cast<double>(picked.size() + 1);
        for (std::size_t bit = 0; bit < right.size(); ++bit) {
            if_right[bit] = cost(right[bit] + 1, picks) - cost(right[bit], picks);
        }
        auto best = by_right_rules.begin();
        double least = std::numeric_limits<double>::infinity();
        for (auto kind = best; kind != by_right_rules.end(); ++kind) {
            double total = 0;
            for (unsigned bits = kind->first; bits != 0; bits &= bits - 1) {
                total += if_right[std::countr_zero(bits)];
            }
            if (total >= least) continue;
            least = total;
            best = kind;
        }
        for (std::size_t bit = 0; bit < right.size(); ++bit) right[bit] += best->first >> bit & 1;
        std::vector<Query>& left = best->second;
        std::swap(left[random.below(std::ssize(left))], left.back());
        picked.push_back(left.back());
        left.pop_back();
        if (left.empty()) by_right_rules.erase(best);
    }
    random.shuffle(picked);  // the picks come in a rhythm, which an even sample could fall into
    return picked;
}

}  // namespace sally_anne
