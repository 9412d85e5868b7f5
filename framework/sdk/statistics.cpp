#include "tomnn/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <vector>

#include "tomnn/questions.hpp"

namespace tomnn {
namespace {

constexpr double normal_quantile = 1.959963984540054;

double student_quantile(std::size_t samples) {
    return quantile(boost::math::students_t(static_cast<double>(samples - 1)), 0.975);
}

/// Wilson's lower end. For the first few successes that lies too high, and Poisson's bound takes
/// its place (Brown, Cai and DasGupta 2001).
double lower_end(double share, double size) {
    const double successes = share * size;
    if (successes < 0.01) return 0;
    const double prior = normal_quantile * normal_quantile / size;
    const double half = std::sqrt(prior * (share * (1 - share) + prior / 4));
    const double wilson = (share + prior / 2 - half) / (1 + prior);
    return successes > 3.001 ? wilson
                             : std::min(wilson, boost::math::gamma_p_inv(successes, 0.05) / size);
}

}  // namespace

void Tally::add(double value, const std::string& cluster) {
    if (latest_.entry == nullptr || latest_.entry->first != cluster)
        latest_.entry = &*clusters_.try_emplace(cluster).first;
    Cluster& totals = latest_.entry->second;
    totals.sum += value;
    ++totals.count;
    sum_ += value;
    ++count_;
}

void Tally::add(const Tally& other) {
    for (const auto& [name, cluster] : other.clusters_) {
        clusters_[name].sum += cluster.sum;
        clusters_[name].count += cluster.count;
    }
    sum_ += other.sum_;
    count_ += other.count_;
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

// The questions on one story may be copies of one another, so they count once.
double Tally::distinct_observations() const {
    double count = 0;
    for (const auto& [name, cluster] : clusters_)
        count += name.starts_with(story_cluster) ? 1 : static_cast<double>(cluster.count);
    return count;
}

Estimate Tally::proportion() const {
    if (count_ == 0) return {};
    auto size = static_cast<double>(count_);
    const double share = std::clamp(sum_ / size, 0.0, 1.0);
    if (clusters_.size() == 1 && !clusters_.contains("")) return {.value = share, .count = count_};
    if (clusters_.size() > 1) {
        constexpr double rounding = 1e-24;
        const double variance = variance_of_mean();
        const double widening = student_quantile(clusters_.size()) / normal_quantile;
        size = variance > rounding
                   ? std::min(size, share * (1 - share) / (variance * widening * widening))
                   : distinct_observations();
        // A model can fail on whole clusters of which the sample has none. The fewer clusters'
        // worth of failures (or of successes) there are, the less their variance rules that out,
        // and with none each cluster is one observation.
        const auto clusters = static_cast<double>(clusters_.size());
        const double doubt = std::exp(-3 * clusters * std::min(share, 1 - share));
        size = std::min(size, 1 / ((1 - doubt) / size + doubt / clusters));
        if (doubt == 1) size = clusters;
    }
    return {share, count_, std::min(share, lower_end(share, size)),
            std::max(share, 1 - lower_end(1 - share, size))};
}

Estimate Tally::mean() const {
    if (count_ == 0) return {};
    const double value = sum_ / static_cast<double>(count_);
    if (clusters_.size() < 2) return {.value = value, .count = count_};
    const double half = student_quantile(clusters_.size()) * std::sqrt(variance_of_mean());
    return {value, count_, value - half, value + half};
}

// As if one more observation differed each way (after Agresti and Min 2005).
Estimate Tally::difference() const {
    const Estimate plain = mean();
    if (std::isnan(plain.low)) return plain;
    const double half = std::hypot(plain.high - plain.value,
                                   normal_quantile * std::sqrt(2.0) / distinct_observations());
    return {plain.value, count_, std::max(-1.0, plain.value - half),
            std::min(1.0, plain.value + half)};
}

Estimate mean_over_seeds(std::span<const Estimate> seeds, double shared) {
    if (seeds.size() == 1) return seeds[0];
    std::vector<double> values;
    const auto count = static_cast<double>(seeds.size());
    double below = 0, above = 0;  // the mean arms of the seeds' own intervals
    for (const Estimate& seed : seeds) {
        values.push_back(seed.value);
        below += (seed.value - seed.low) / count;
        above += (seed.high - seed.value) / count;
    }
    const Estimate mean = mean_of(values);
    if (std::isnan(below)) return shared > 0.5 ? Estimate{mean.value, mean.count} : mean;
    // The spread of the seeds holds the variance of the questions that they do not share. By luck
    // it can fall short of that, as when every seed scores 1.
    const auto arm = [&](double own) {
        const double spread =
            std::max(mean.high - mean.value, own * std::sqrt((1 - shared) / count));
        return std::hypot(spread, own * std::sqrt(shared));
    };
    return {mean.value, mean.count, mean.value - arm(below), mean.value + arm(above)};
}

Estimate mean_of(std::span<const double> values) {
    Tally tally;
    for (const double value : values) tally.add(value, std::to_string(tally.count()));
    return tally.mean();
}

}  // namespace tomnn
