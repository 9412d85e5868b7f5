#include "tomnn/hard_questions.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <stdexcept>

namespace tomnn {

std::vector<std::int64_t> pick_hard_questions(std::span<const RightRules> candidates,
                                              std::int64_t count, double chance, Random& random) {
    if (count > std::ssize(candidates))
        throw std::invalid_argument("pick_hard_questions has fewer candidates than picks");
    std::map<RightRules, std::vector<std::int64_t>> by_right_rules;
    for (std::int64_t at = 0; at < std::ssize(candidates); ++at)
        by_right_rules[candidates[at]].push_back(at);
    std::vector<std::pair<RightRules, std::vector<std::int64_t>>> kinds(by_right_rules.begin(),
                                                                        by_right_rules.end());

    // Each pick is of the kind that does most to bring the rules to chance. A rule above chance
    // counts for far more than one below, which only its opposite could exploit.
    const auto cost = [&](double right, double picks) {
        const double excess = right / picks - chance;
        return excess > 0 ? std::cosh(40 * excess) : std::cosh(8 * excess);
    };
    std::vector<double> right(kinds.empty() ? 0 : std::bit_width(kinds.back().first));
    std::vector<double> if_right(right.size());
    std::vector<std::int64_t> picked;
    while (std::ssize(picked) < count) {
        const auto picks = static_cast<double>(picked.size() + 1);
        for (std::size_t bit = 0; bit < right.size(); ++bit) {
            if_right[bit] = cost(right[bit] + 1, picks) - cost(right[bit], picks);
        }
        auto best = kinds.begin();
        double least = std::numeric_limits<double>::infinity();
        for (auto kind = best; kind != kinds.end(); ++kind) {
            double total = 0;
            for (RightRules bits = kind->first; bits != 0; bits &= bits - 1) {
                total += if_right[std::countr_zero(bits)];
            }
            if (total >= least) continue;
            least = total;
            best = kind;
        }
        for (std::size_t bit = 0; bit < right.size(); ++bit)
            right[bit] += static_cast<double>(best->first >> bit & 1);
        std::vector<std::int64_t>& left = best->second;
        std::swap(left[random.below(std::ssize(left))], left.back());
        picked.push_back(left.back());
        left.pop_back();
        if (left.empty()) kinds.erase(best);
    }
    random.shuffle(picked);  // the picks come in a rhythm, which an even sample could fall into
    return picked;
}

}  // namespace tomnn
