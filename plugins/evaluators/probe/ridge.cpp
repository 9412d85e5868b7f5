#include "ridge.hpp"

#include <algorithm>
#include <cmath>

namespace probe {
namespace {

using Matrix = std::vector<std::vector<double>>;

/// Replaces the lower triangle of a positive definite matrix with its Cholesky factor.
void factorise(Matrix& matrix) {
    for (std::size_t row = 0; row < matrix.size(); ++row) {
        for (std::size_t column = 0; column <= row; ++column) {
            double value = matrix[row][column];
            for (std::size_t at = 0; at < column; ++at) {
                value -= matrix[row][at] * matrix[column][at];
            }
            matrix[row][column] = row == column ? std::sqrt(value) : value / matrix[column][column];
        }
    }
}

void solve(const Matrix& factor, std::vector<double>& values) {
    for (std::size_t row = 0; row < values.size(); ++row) {
        for (std::size_t at = 0; at < row; ++at) values[row] -= factor[row][at] * values[at];
        values[row] /= factor[row][row];
    }
    for (std::size_t row = values.size(); row-- > 0;) {
        values[row] /= factor[row][row];
        for (std::size_t at = 0; at < row; ++at) values[at] -= factor[row][at] * values[row];
    }
}

}  // namespace

RidgeClassifier::RidgeClassifier(const std::vector<Features>& samples,
                                 const std::vector<std::int64_t>& labels, double penalty)
    : mean_(samples[0].size()),
      priors_(std::ranges::max(labels) + 1),
      weights_(priors_.size(), mean_) {
    const std::size_t width = mean_.size();
    const double share = 1 / static_cast<double>(samples.size());
    for (const Features sample : samples) {
        for (std::size_t at = 0; at < width; ++at) mean_[at] += share * sample[at];
    }
    Matrix covariance(width, std::vector<double>(width));
    std::vector<double> centred(width);
    for (std::size_t number = 0; number < samples.size(); ++number) {
        priors_.at(labels[number]) += share;
        for (std::size_t row = 0; row < width; ++row) {
            centred[row] = samples[number][row] - mean_[row];
            const double scaled = share * centred[row];
            weights_[labels[number]][row] += scaled;
            for (std::size_t column = 0; column <= row; ++column) {
                covariance[row][column] += scaled * centred[column];
            }
        }
    }
    // A penalty in proportion to each variance is the same as standardising. The constant keeps
    // a feature that never varies from amplifying its own rounding.
    for (std::size_t at = 0; at < width; ++at) {
        covariance[at][at] += penalty * covariance[at][at] + 1e-10;
    }
    factorise(covariance);
    for (std::vector<double>& weights : weights_) solve(covariance, weights);
}

std::int64_t RidgeClassifier::classify(Features sample) const {
    std::vector<double> scores = priors_;
    for (std::size_t label = 0; label < scores.size(); ++label) {
        for (std::size_t at = 0; at < mean_.size(); ++at) {
            scores[label] += weights_[label][at] * (sample[at] - mean_[at]);
        }
        if (std::isnan(scores[label])) return -1;
    }
    return std::ranges::max_element(scores) - scores.begin();
}

std::int64_t RidgeClassifier::most_common() const {
    return std::ranges::max_element(priors_) - priors_.begin();
}

}  // namespace probe
