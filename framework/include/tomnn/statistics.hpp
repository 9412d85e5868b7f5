#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <string>

namespace tomnn {

/// A value with its 95% interval. The ends are NaN where there is none.
struct Estimate {
    double value = std::numeric_limits<double>::quiet_NaN();
    std::int64_t count = 0;
    double low = std::numeric_limits<double>::quiet_NaN();
    double high = std::numeric_limits<double>::quiet_NaN();
};

/// A running mean of observations that come in clusters.
class Tally {
  public:
    /// Independent observations may all be given the cluster "".
    void add(double value, const std::string& cluster);
    /// All that `other` holds. Clusters of one name become one.
    void add(const Tally& other);
    std::int64_t count() const { return count_; }

    /// For values from 0 to 1: Wilson's interval at the effective sample size that the variance
    /// between clusters implies. Towards 0 and 1 that size falls to the number of clusters. One
    /// cluster gives no interval, unless it is "".
    Estimate proportion() const;
    /// For any values: Student's interval from the variance between clusters.
    Estimate mean() const;
    /// For differences of two values from 0 to 1: mean(), widened so that it also holds where few
    /// observations differ, or none.
    Estimate difference() const;

  private:
    struct Cluster {
        double sum = 0;
        std::int64_t count = 0;
    };
    /// The cluster that was last added to, since the next observation tends to share it. A copy
    /// starts without one, and so does the original after a move.
    struct Latest {
        Latest() = default;
        Latest(const Latest& /*other*/) {}
        Latest(Latest&& other) noexcept { other.entry = nullptr; }
        Latest& operator=(Latest /*other*/) {  // NOLINT(performance-*): it serves moves too
            entry = nullptr;
            return *this;
        }
        ~Latest() = default;
        std::pair<const std::string, Cluster>* entry = nullptr;
    };
    double variance_of_mean() const;
    double distinct_observations() const;

    std::map<std::string, Cluster> clusters_;
    Latest latest_;
    double sum_ = 0;
    std::int64_t count_ = 0;
};

/// The mean of independent values, such as seeds, with Student's interval.
Estimate mean_of(std::span<const double> values);

/// The mean of several seeds' estimates. `shared`, from 0 to 1, is the fraction of their questions
/// that they have in common: more seeds do not reduce the uncertainty that comes from those.
Estimate mean_over_seeds(std::span<const Estimate> seeds, double shared);

/// The `rank`-th of `count` indices spread evenly over 0 to `size` - 1. It falls into step
/// with data that has a rhythm: to sample a split, use sample_of() of questions.hpp.
inline std::int64_t spread(std::int64_t rank, std::int64_t count, std::int64_t size) {
    return static_cast<std::int64_t>(static_cast<__int128_t>(rank) * size / count);
}

}  // namespace tomnn
