#include "tomnn/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

#include "tomnn/questions.hpp"

namespace tomnn {
namespace {

constexpr double normal_quantile = 1.959963984540054;

double student_quantile(std::size_t samples) {
    return quantile(boost::math::students_t(static_cast<double>(samples - 1)), 0.975);
}

}  // namespace

void Tally::add(double value, const std::string& cluster) {
    Cluster& totals = clusters_[cluster];
    totals.sum += value;
    ++totals.count;
    sum_ += value;
    ++count_;
}

// Each cluster's residual is scaled up by its leverage (Bell and McCaffrey's correction), which
// matters when there are few clusters of unequal size.
double Tally::variance_of_mean() const {
    const auto total = static_cast<double>(count_);
    double variance = 0;
    for (const auto& [name, cluster] : clusters_) {
        const double share = static_cast<double>(cluster.count) / total;
        const double residual = (cluster.sum - share * sum_) / total;
        variance += residual * residual / (1 - share);
    }
    return variance;
}

Estimate Tally::proportion() const {
    if (count_ == 0) return {};
    auto size = static_cast<double>(count_);
    const double share = sum_ / size;
    if (clusters_.size() == 1 && !clusters_.contains("")) return {.value = share, .count = count_};
    constexpr double rounding = 1e-24;
    if (const double variance = clusters_.size() > 1 ? variance_of_mean() : 0;
        variance > rounding) {
        const double widening = student_quantile(clusters_.size()) / normal_quantile;
        size = std::min(size, share * (1 - share) / (variance * widening * widening));
    } else {
        size = 0;
        for (const auto& [name, cluster] : clusters_) {
            size += name.starts_with(story_cluster) ? 1 : static_cast<double>(cluster.count);
        }
    }
    const double prior = normal_quantile * normal_quantile / size;
    const double centre = (share + prior / 2) / (1 + prior);
    const double half = std::sqrt(prior * (share * (1 - share) + prior / 4)) / (1 + prior);
    return {share, count_, std::max(0.0, std::min(share, centre - half)),
            std::min(1.0, std::max(share, centre + half))};
}

Estimate Tally::mean() const {
    if (count_ == 0) return {};
    const double value = sum_ / static_cast<double>(count_);
    if (clusters_.size() < 2) return {.value = value, .count = count_};
    const double half = student_quantile(clusters_.size()) * std::sqrt(variance_of_mean());
    return {value, count_, value - half, value + half};
}

Estimate mean_of(std::span<const double> values) {
    Tally tally;
    for (const double value : values) tally.add(value, std::to_string(tally.count()));
    return tally.mean();
}

}  // namespace tomnn
