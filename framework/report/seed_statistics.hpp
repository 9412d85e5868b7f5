#pragma once

// Whether two settings differ, from a score for each of their seeds. docs/comparing.md has the
// method, and tests/unit/seed_statistics_test.cpp how often it errs.

#include <cstdint>
#include <optional>
#include <span>

#include "tomnn/statistics.hpp"

namespace tomnn::report {

inline constexpr double significance = 0.05;

/// The variance that the sampling of questions gives a difference.
struct QuestionNoise {
    double of_one_seed = 0;  ///< from questions that each seed draws for itself
    double shared = 0;       ///< from those that all seeds have, which more seeds do not reduce
};

struct SeedDifference {
    Estimate estimate;  ///< its count is the seeds of the side with fewer; one gives no interval
    double p = std::numeric_limits<double>::quiet_NaN();  ///< corrected, once correct() has been

    double variance_of_one_seed = 0, shared_variance = 0;
    /// The chance of such a difference from seeds that learn or fail by a coin's toss.
    double least_p = 0;
    double comparisons = 1, pairs = 1;  ///< that it was corrected for

    bool is_significant() const { return p < significance; }
    /// For 80% power at the difference and the spread that were seen. None if it is significant
    /// already, has no p, or needs over `most_seeds`.
    std::optional<std::int64_t> seeds_needed() const;
    static constexpr std::int64_t most_seeds = 100;
};

/// `ours` less `theirs`. They are `paired` if they have the same seeds, in the same order.
SeedDifference seed_difference(std::span<const double> ours, std::span<const double> theirs,
                               bool paired, QuestionNoise noise);

/// Corrects for making all these comparisons, by Holm's method. They are of `pairs` pairs of
/// settings, each perhaps on several splits.
void correct(std::span<SeedDifference* const> family, std::size_t pairs);

}  // namespace tomnn::report
