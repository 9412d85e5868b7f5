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
    std::int64_t count() const { return count_; }

    /// For values from 0 to 1: Wilson's interval at the effective sample size that the variance
    /// between clusters implies. One cluster gives no interval, unless it is "".
    Estimate proportion() const;
    /// For any values: Student's interval from the variance between clusters.
    Estimate mean() const;

  private:
    struct Cluster {
        double sum = 0;
        std::int64_t count = 0;
    };
    double variance_of_mean() const;

    std::map<std::string, Cluster> clusters_;
    double sum_ = 0;
    std::int64_t count_ = 0;
};

/// The mean of independent values, such as seeds, with Student's interval.
Estimate mean_of(std::span<const double> values);

/// The `rank`-th of `count` indices spread evenly over 0 to `size` - 1. It falls into step
/// with data that has a rhythm: to sample a split, use sample_of() of questions.hpp.
inline std::int64_t spread(std::int64_t rank, std::int64_t count, std::int64_t size) {
    return static_cast<std::int64_t>(static_cast<__int128_t>(rank) * size / count);
}

}  // namespace tomnn
