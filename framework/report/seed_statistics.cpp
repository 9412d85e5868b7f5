#include "report/seed_statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/non_central_t.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/binomial.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <cmath>
#include <vector>

namespace tomnn::report {
namespace {

using boost::math::statistics::mean;
using boost::math::statistics::sample_variance;

/// The chance of each number of heads.
std::vector<double> coin_tosses(unsigned tosses, double heads) {
    std::vector<double> chances(tosses + 1);
    for (unsigned count = 0; count <= tosses; ++count) {
        chances[count] = boost::math::binomial_coefficient<double>(tosses, count) *
                         std::pow(heads, count) * std::pow(1 - heads, tosses - count);
    }
    return chances;
}

/// The chance of at least this t if each seed on both sides scores 1 with the chance `learns`, and
/// else 0.
double chance_of_t(double t, unsigned ours, unsigned theirs, bool paired, double learns) {
    // Of a mean of `seeds` numbers.
    const auto variance = [](double sum, double squares, double seeds) {
        return (squares - sum * sum / seeds) / (seeds - 1) / seeds;
    };
    const auto reaches = [&](double gap, double noise) {
        return gap != 0 && gap * gap >= t * t * noise;
    };
    double chance = 0;
    // In pairs, only the seeds on which the sides differ count, and either side wins half of them.
    const std::vector<double> first =
        coin_tosses(ours, paired ? 2 * learns * (1 - learns) : learns);
    for (unsigned one = 0; one <= ours; ++one) {
        const std::vector<double> second =
            paired ? coin_tosses(one, 0.5) : coin_tosses(theirs, learns);
        for (unsigned other = 0; other < second.size(); ++other) {
            const double lead = 2.0 * other - one;
            if (paired ? reaches(lead / ours, variance(lead, one, ours))
                       : reaches(1.0 * one / ours - 1.0 * other / theirs,
                                 variance(one, one, ours) + variance(other, other, theirs)))
                chance += first[one] * second[other];
        }
    }
    return chance;
}

/// The same at the worst `learns`. With many seeds, Student's distribution holds by itself.
double p_if_seeds_learn_or_fail(double t, std::size_t ours, std::size_t theirs, bool paired) {
    constexpr double slack = 0.98;  // real seeds do not score exactly alike
    double worst = 0;
    if (std::max(ours, theirs) > SeedDifference::most_seeds) return worst;
    for (const double learns : {0.1, 0.2, 0.3, 0.4, 0.5})
        worst = std::max(worst, chance_of_t(slack * t, ours, theirs, paired, learns));
    return worst;
}

}  // namespace

std::optional<std::int64_t> SeedDifference::seeds_needed() const {
    if (std::isnan(p) || is_significant()) return std::nullopt;
    for (std::int64_t seeds = estimate.count + 1; seeds <= most_seeds; ++seeds) {
        const auto count = static_cast<double>(seeds);
        const double shift =
            std::abs(estimate.value) / std::sqrt(variance_of_one_seed / count + shared_variance);
        double bar =
            quantile(boost::math::students_t(count - 1), 1 - significance / comparisons / 2);
        if (!(shift >= bar / 2)) continue;  // far from enough, and the exact power is slow
        while (bar < 2 * shift && bar < 100 &&
               pairs * p_if_seeds_learn_or_fail(bar, seeds, seeds, /*paired=*/true) >= significance)
            bar *= 1.02;
        if (bar >= 100 || !(shift >= bar / 2)) continue;
        if (shift > 4 * bar || cdf(boost::math::non_central_t(count - 1, shift), bar) <= 0.2)
            return seeds;
    }
    return std::nullopt;
}

SeedDifference seed_difference(std::span<const double> ours, std::span<const double> theirs,
                               bool paired, QuestionNoise noise) {
    SeedDifference found{
        {mean(ours) - mean(theirs), std::min(std::ssize(ours), std::ssize(theirs))}};
    if (found.estimate.count < 2 || !std::isfinite(found.estimate.value)) return found;
    const auto our_seeds = static_cast<double>(ours.size()),
               their_seeds = static_cast<double>(theirs.size());
    const auto seeds = static_cast<double>(found.estimate.count);
    double variance = sample_variance(ours) / our_seeds + sample_variance(theirs) / their_seeds;
    if (paired) {
        std::vector<double> gaps(ours.size());
        std::ranges::transform(ours, theirs, gaps.begin(), std::minus());
        variance = sample_variance(gaps) / seeds;
    }
    // The spread of a few seeds can by luck fall short of what the questions alone would give.
    found.variance_of_one_seed = variance * seeds + noise.of_one_seed;
    found.shared_variance = noise.shared;
    const double error = std::sqrt(found.variance_of_one_seed / seeds + noise.shared);
    const boost::math::students_t student(seeds - 1);
    const double value = found.estimate.value,
                 arm = error * quantile(student, 1 - significance / 2);
    found.estimate.low = value - arm;
    found.estimate.high = value + arm;
    const double t = std::min(1e6, std::abs(value) / std::max(error, 1e-300));
    found.p = 2 * cdf(complement(student, t));
    if (found.p < 2 * significance)
        found.least_p = p_if_seeds_learn_or_fail(t, ours.size(), theirs.size(), paired);
    return found;
}

void correct(std::span<SeedDifference* const> family, std::size_t pairs) {
    std::vector<SeedDifference*> tested;
    std::ranges::copy_if(family, std::back_inserter(tested),
                         [](const SeedDifference* one) { return !std::isnan(one->p); });
    std::ranges::stable_sort(tested, {}, &SeedDifference::p);
    const auto all = static_cast<double>(tested.size());
    double left = all, so_far = 0;
    for (SeedDifference* one : tested) {
        so_far = std::max(so_far, one->p * left--);
        one->p = std::min(1.0, std::max(so_far, one->least_p * static_cast<double>(pairs)));
        one->comparisons = all;
        one->pairs = static_cast<double>(pairs);
    }
}

}  // namespace tomnn::report
