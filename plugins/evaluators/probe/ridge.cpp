#include "ridge.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

namespace probe {
namespace {

Eigen::VectorXd vector_of(Features sample) {
    return Eigen::Map<const Eigen::VectorXf>(sample.data(), std::ssize(sample)).cast<double>();
}

}  // namespace

RidgeClassifier::RidgeClassifier(const std::vector<Features>& samples,
                                 const std::vector<std::int64_t>& labels, double penalty)
    : mean_(Eigen::VectorXd::Zero(std::ssize(samples[0]))),
      priors_(Eigen::VectorXd::Zero(std::ranges::max(labels) + 1)) {
    const Eigen::Index width = mean_.size();
    const double share = 1 / static_cast<double>(samples.size());
    for (const Features sample : samples) mean_ += share * vector_of(sample);

    constexpr Eigen::Index at_once = 256;  // samples, so that they are never all held in doubles
    Eigen::MatrixXd covariance = Eigen::MatrixXd::Zero(width, width);
    Eigen::MatrixXd moments = Eigen::MatrixXd::Zero(width, priors_.size());
    for (Eigen::Index first = 0; first < std::ssize(samples); first += at_once) {
        Eigen::MatrixXd centred(width, std::min(at_once, std::ssize(samples) - first));
        for (Eigen::Index at = 0; at < centred.cols(); ++at) {
            centred.col(at) = vector_of(samples[first + at]) - mean_;
            priors_[labels[first + at]] += share;
            moments.col(labels[first + at]) += share * centred.col(at);
        }
        covariance.selfadjointView<Eigen::Lower>().rankUpdate(centred, share);
    }
    // A penalty in proportion to each variance is the same as standardising. The constant keeps
    // a feature that never varies from amplifying its own rounding.
    covariance.diagonal().array() = (1 + penalty) * covariance.diagonal().array() + 1e-10;
    weights_ = covariance.ldlt().solve(moments);
}

std::int64_t RidgeClassifier::classify(Features sample) const {
    const Eigen::VectorXd scores = priors_ + weights_.transpose() * (vector_of(sample) - mean_);
    return scores.hasNaN() ? -1 : std::ranges::max_element(scores) - scores.begin();
}

std::int64_t RidgeClassifier::most_common() const {
    return std::ranges::max_element(priors_) - priors_.begin();
}

}  // namespace probe
