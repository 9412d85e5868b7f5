#include "report/seed_statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/non_central_t.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <cmath>
#include <vector>

namespace tomnn::report {
namespace {

using boost::math::statistics::mean;
using boost::math::statistics::sample_variance;

/// Largest where a seed learns with the chance ours / (ours + theirs).
double chance_of_a_clean_sweep(double ours, double theirs) {
    const double all = ours + theirs;
    return 2 * std::pow(ours / all, ours) * std::pow(theirs / all, theirs);
}

std::optional<std::int64_t> seeds_for_power(const SeedDifference& seen, double comparisons,
                                            double pairs) {
    for (std::int64_t seeds = seen.estimate.count + 1; seeds <= SeedDifference::most_seeds;
         ++seeds) {
        const auto count = static_cast<double>(seeds);
        if (pairs * chance_of_a_clean_sweep(count, count) >= significance) continue;
        const double shift = std::abs(seen.estimate.value) /
                             std::sqrt(seen.variance_of_one_seed / count + seen.shared_variance);
        const double bar =
            quantile(boost::math::students_t(count - 1), 1 - significance / comparisons / 2);
        if (!(shift >= bar / 2)) continue;  // far from enough, and the exact power is slow
        if (shift > 4 * bar || cdf(boost::math::non_central_t(count - 1, shift), bar) <= 0.2)
            return seeds;
    }
    return std::nullopt;
}

}  // namespace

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
    found.p = value == 0 ? 1 : 0;
    if (error > 0) found.p = 2 * cdf(complement(student, std::abs(value) / error));
    found.least_p = chance_of_a_clean_sweep(our_seeds, their_seeds);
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
        if (!one->is_significant())
            one->seeds_needed = seeds_for_power(*one, all, static_cast<double>(pairs));
    }
}

}  // namespace tomnn::report
