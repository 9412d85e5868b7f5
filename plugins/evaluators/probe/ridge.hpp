#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <span>
#include <vector>

namespace probe {

using Features = std::span<const float>;

/// A linear classifier: ridge regression on standardised features, one class against the rest.
/// It has a closed form, so there is no optimiser to tune.
class RidgeClassifier {
  public:
    /// `penalty` is relative to a feature's variance. Needs at least one sample.
    RidgeClassifier(const std::vector<Features>& samples, const std::vector<std::int64_t>& labels,
                    double penalty);
    std::int64_t classify(Features sample) const;
    std::int64_t most_common() const;

  private:
    Eigen::VectorXd mean_, priors_;
    Eigen::MatrixXd weights_;  // [features, classes], on centred features
};

}  // namespace probe
