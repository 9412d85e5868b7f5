// How often equal models are called different. docs/comparing.md has the figures, which
// --log_level=message prints.

#include "report/seed_statistics.hpp"

#include <fmt/format.h>

#include <cmath>
#include <functional>

#include "support.hpp"

BOOST_AUTO_TEST_SUITE(seed_statistics)
using namespace tomnn;
using report::SeedDifference;

namespace {

constexpr double questions = 1024;

/// The accuracy that one seed would have on endless questions.
using Training = std::function<double(Random&)>;

Training scattered(double mean, double deviation) {
    return [=](Random& random) { return mean + deviation * random.normal(); };
}

Training learns_or_fails(double chance) {
    return [=](Random& random) {
        return (random.uniform() < chance ? 0.99 : 0.5) + 0.002 * random.normal();
    };
}

struct Design {
    int seeds, variants, splits;
    bool paired, shared_questions;
};

/// The seeds' scores on one split, and the variance of one score that comes from its questions.
std::pair<std::vector<double>, double> tested(std::vector<double> scores, bool shared,
                                              Random& random) {
    const double of_all_seeds = random.normal();
    double variance = 0;
    for (double& score : scores) {
        const double own = score * (1 - score) / questions;
        score += std::sqrt(own) * (shared ? of_all_seeds : random.normal());
        variance += own / static_cast<double>(scores.size());
    }
    return {scores, variance};
}

/// Whether any variant is called different from the baseline, on any split.
bool finds_a_difference(const Design& design, const Training& baseline, const Training& others,
                        Random& random) {
    std::vector<std::vector<double>> models(design.variants, std::vector<double>(design.seeds));
    for (std::vector<double>& seeds : models) {
        for (double& seed : seeds) seed = (&seeds == models.data() ? baseline : others)(random);
    }
    std::vector<SeedDifference> found;
    for (int split = 0; split < design.splits; ++split) {
        const auto [theirs, their_noise] = tested(models[0], design.shared_questions, random);
        for (const std::vector<double>& model : std::span(models).subspan(1)) {
            const auto [ours, our_noise] = tested(model, design.shared_questions, random);
            report::QuestionNoise noise;
            (design.shared_questions ? noise.shared : noise.of_one_seed) = our_noise + their_noise;
            found.push_back(report::seed_difference(ours, theirs, design.paired, noise));
        }
    }
    std::vector<SeedDifference*> family;
    family.reserve(found.size());
    for (SeedDifference& one : found) family.push_back(&one);
    report::correct(family, design.variants - 1);
    return std::ranges::any_of(found, &SeedDifference::is_significant);
}

double share_called_different(const Design& design, const Training& baseline,
                              const Training& others, int experiments = 4000) {
    Random random(design.seeds);
    int called = 0;
    for (int experiment = 0; experiment < experiments; ++experiment)
        called += finds_a_difference(design, baseline, others, random) ? 1 : 0;
    return static_cast<double>(called) / experiments;
}

SeedDifference alone(const std::vector<double>& ours, const std::vector<double>& theirs) {
    SeedDifference found = report::seed_difference(ours, theirs, /*paired=*/true, {});
    report::correct(std::array{&found}, 1);
    return found;
}

}  // namespace

BOOST_AUTO_TEST_CASE(equal_models_are_called_different_at_most_one_time_in_twenty) {
    // The hardest case comes so near the limit that it takes more experiments to tell.
    for (const auto& [name, training, experiments] :
         {std::tuple{"Seeds do not differ", scattered(0.7, 0), 4000},
          {"Seeds scatter by 3 points", scattered(0.7, 0.03), 4000},
          {"Half of the seeds learn", learns_or_fails(0.5), 40000},
          {"Nine seeds in ten learn", learns_or_fails(0.9), 4000}}) {
        double worst = 0;
        for (const int seeds : {2, 3, 5, 7, 10}) {
            for (const Design& design :
                 {Design{seeds, 2, 1, true, false}, Design{seeds, 2, 1, false, false},
                  Design{seeds, 2, 1, true, true}, Design{seeds, 4, 2, true, false}}) {
                const double share =
                    share_called_different(design, training, training, experiments);
                BOOST_TEST(share <= 0.05, name << ", " << seeds << " seeds: " << share);
                worst = std::max(worst, share);
            }
        }
        BOOST_TEST_MESSAGE(fmt::format("{}: at most {:.1f}%", name, 100 * worst));
    }
}

BOOST_AUTO_TEST_CASE(the_seeds_that_it_asks_for_find_the_difference_about_four_times_in_five) {
    const double noise = 2 * 0.7 * 0.3 / questions;
    const SeedDifference seen{
        .estimate = {0.05, 3}, .p = 0.3, .variance_of_one_seed = 2 * 0.03 * 0.03 + noise};
    const int seeds = static_cast<int>(seen.seeds_needed().value_or(0));
    const auto power = [](int count) {
        return share_called_different({count, 2, 1, true, false}, scattered(0.675, 0.03),
                                      scattered(0.725, 0.03));
    };
    BOOST_TEST_MESSAGE(fmt::format("{} seeds find it in {:.1f}%", seeds, 100 * power(seeds)));
    BOOST_TEST(power(seeds) > 0.7);
    BOOST_TEST(power(seeds - 3) < 0.7);
}

BOOST_AUTO_TEST_CASE(it_is_students_paired_test) {
    // scipy.stats.ttest_rel gives these.
    const SeedDifference found =
        report::seed_difference(std::array{0.8, 0.7, 0.9, 0.75, 0.85},
                                std::array{0.7, 0.68, 0.75, 0.7, 0.72}, /*paired=*/true, {});
    BOOST_TEST(std::abs(found.p - 0.0207401) < 1e-6);
    BOOST_TEST(std::abs(found.estimate.low - 0.0225604) < 1e-6);
    BOOST_TEST(std::abs(found.estimate.high - 0.1574396) < 1e-6);
}

BOOST_AUTO_TEST_CASE(two_seeds_tell_nothing_however_far_apart_and_one_has_no_interval) {
    const SeedDifference two = alone({1, 1}, {0.5, 0.5});
    BOOST_TEST(std::abs(two.p - 0.125) < 1e-12);
    BOOST_TEST(two.seeds_needed().value_or(0) == 3);
    BOOST_TEST(alone({1, 1, 1}, {0.5, 0.5, 0.5}).is_significant());
    const SeedDifference one = alone({1}, {0.5});
    BOOST_TEST((one.estimate.value == 0.5 && std::isnan(one.p) && std::isnan(one.estimate.low)));
}

BOOST_AUTO_TEST_CASE(holms_correction_keeps_the_order) {
    std::array<SeedDifference, 3> all{{{{}, 0.04}, {{}, 0.01}, {{}, 0.03}}};
    report::correct(std::array{all.data(), &all[1], &all[2]}, 3);
    for (std::size_t at = 0; const double p : {0.06, 0.03, 0.06})
        BOOST_TEST(std::abs(all.at(at++).p - p) < 1e-12);
}

BOOST_AUTO_TEST_SUITE_END()
