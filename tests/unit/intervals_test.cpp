// How often each kind of 95% interval holds the truth. docs/results.md has the figures, which
// --log_level=message prints.

#include <fmt/format.h>

#include <cmath>
#include <functional>

#include "support.hpp"
#include "tomnn/questions.hpp"

BOOST_AUTO_TEST_SUITE(intervals)
using namespace tomnn;

namespace {

/// A test set and a model: each cluster has a rate of its own, with the mean `truth`.
struct World {
    std::string name;
    int clusters, least_size, most_size;
    double truth;
    std::function<double(Random&)> rate;

    /// Calls visit(cluster, its rate) for each question.
    template <class Visit>
    void draw(Random& random, const Visit& visit) const {
        for (int cluster = 0; cluster < clusters; ++cluster) {
            const double own = rate(random);
            const std::string label =
                fmt::format("{}{}", most_size < 10 ? story_cluster : "", cluster);
            for (auto left = least_size + random.below(most_size - least_size + 1); left > 0;
                 --left)
                visit(label, own);
        }
    }
};

World even(int clusters, int least, int most, double truth, double scatter) {
    return {
        fmt::format("{} clusters of {} to {}, at {} ±{}", clusters, least, most, truth, scatter),
        clusters,
        least,
        most,
        truth,
        [=](Random& random) { return truth + scatter * (2 * random.uniform() - 1); }};
}

/// The model guesses on a fifth of the clusters, of which many samples have none.
World with_blind_spot(double elsewhere) {
    return {fmt::format("8 clusters at {}, with a blind spot", elsewhere),
            8,
            64,
            64,
            0.8 * elsewhere + 0.2 / 3,
            [=](Random& random) { return random.uniform() < 0.2 ? 1.0 / 3 : elsewhere; }};
}

const std::vector<World> clustered{even(8, 40, 40, 0.6, 0.3),   even(8, 10, 70, 0.6, 0.3),
                                   even(8, 40, 40, 0.85, 0.14), even(40, 2, 20, 0.5, 0.4),
                                   even(20, 1, 1, 0.75, 0),     even(100, 1, 1, 0.99, 0),
                                   even(50, 4, 4, 0.9, 0.1)};

double toss(Random& random, double rate) { return random.uniform() < rate ? 1 : 0; }

double coverage(double truth, const std::function<Estimate(Random&)>& trial) {
    constexpr int trials = 2000;
    int covered = 0;
    for (int number = 0; number < trials; ++number) {
        Random random(number);
        const Estimate estimate = trial(random);
        covered += estimate.low <= truth && truth <= estimate.high ? 1 : 0;
    }
    return static_cast<double>(covered) / trials;
}

void expect_coverage(const std::string& kind, const std::string& setting, double truth,
                     const std::function<Estimate(Random&)>& trial) {
    const double found = coverage(truth, trial);
    BOOST_TEST_MESSAGE(fmt::format("{}, {}: {:.1f}%", kind, setting, 100 * found));
    BOOST_TEST(found >= 0.93, kind << ", " << setting << ": " << found);
}

Estimate share_in(const World& world, Random& random, bool by_cluster = true) {
    Tally tally;
    world.draw(random, [&](const std::string& cluster, double rate) {
        tally.add(toss(random, rate), by_cluster ? cluster : "");
    });
    return tally.proportion();
}

/// Seeds whose skill differs by up to `spread`, on the same `questions` or each on its own.
Estimate over_seeds(Random& random, int seeds, int questions, double truth, double spread,
                    bool shared, bool with_questions = true) {
    const Random common = random.stream("questions");
    std::vector<Estimate> all;
    std::vector<double> values;
    for (int seed = 0; seed < seeds; ++seed) {
        const double skill = truth + spread * (2 * random.uniform() - 1);
        Random difficulty = shared ? common : common.stream(seed);
        Tally tally;
        for (int question = 0; question < questions; ++question)
            tally.add(toss(difficulty, skill), "");
        values.push_back(all.emplace_back(tally.proportion()).value);
    }
    return with_questions ? mean_over_seeds(all, shared ? 1 : 0) : mean_of(values);
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_share_is_covered_even_where_the_sample_misses_a_blind_spot) {
    std::vector<World> worlds = clustered;
    worlds.insert(worlds.end(), {with_blind_spot(1), with_blind_spot(0.99)});
    for (const World& world : worlds)
        expect_coverage("share", world.name, world.truth,
                        [&](Random& random) { return share_in(world, random); });
    const World& first = worlds[0];
    BOOST_TEST(coverage(first.truth,
                        [&](Random& random) { return share_in(first, random, false); }) < 0.8);
    BOOST_TEST(
        coverage(first.truth + 0.25, [&](Random& random) { return share_in(first, random); }) < 0.3,
        "an interval must also exclude what is false");
}

BOOST_AUTO_TEST_CASE(a_perfect_score_rests_on_its_clusters) {
    for (const double value : {0.0, 1.0}) {
        Tally tally;
        for (int question = 0; question < 8000; ++question)
            tally.add(value, std::to_string(question % 8));
        const Estimate found = tally.proportion();
        BOOST_TEST(std::abs(found.high - found.low - 0.3244) < 1e-4);  // Wilson, 8 of 8
    }
}

BOOST_AUTO_TEST_CASE(a_paired_difference_is_covered_even_where_few_answers_differ) {
    for (const World& world : clustered) {
        // The other model guesses, or it is the same but for one right answer in fifty.
        for (const bool alike : {false, true}) {
            const double truth = alike ? 0.02 * world.truth : world.truth - 0.5;
            expect_coverage(
                alike ? "small difference" : "difference", world.name, truth, [&](Random& random) {
                    Tally tally;
                    world.draw(random, [&](const std::string& cluster, double rate) {
                        const double right = toss(random, rate);
                        tally.add(right - (alike ? right * toss(random, 0.98) : toss(random, 0.5)),
                                  cluster);
                    });
                    return tally.difference();
                });
        }
    }
}

BOOST_AUTO_TEST_CASE(a_mean_such_as_the_log_loss_is_covered) {
    for (const World& world : {clustered[0], clustered[3], clustered[6]}) {
        expect_coverage("mean", world.name, world.truth, [&](Random& random) {
            Tally tally;
            world.draw(random, [&](const std::string& cluster, double rate) {
                tally.add(-rate * std::log(1 - random.uniform()), cluster);
            });
            return tally.mean();
        });
    }
}

BOOST_AUTO_TEST_CASE(a_mean_over_seeds_is_covered_whether_or_not_they_share_questions) {
    for (const bool shared : {true, false}) {
        for (const auto& [seeds, questions, truth, spread] : {std::tuple{3, 20, 0.75, 0.0},
                                                              {3, 200, 0.6, 0.2},
                                                              {10, 100, 0.8, 0.02},
                                                              {5, 50, 0.99, 0.01}}) {
            expect_coverage(
                shared ? "seeds and questions" : "seeds",
                fmt::format("{} seeds on {} questions, at {} ±{}", seeds, questions, truth, spread),
                truth, [&](Random& random) {
                    return over_seeds(random, seeds, questions, truth, spread, shared);
                });
        }
    }
    BOOST_TEST(coverage(0.8, [](Random& random) {
                   return over_seeds(random, 10, 100, 0.8, 0.02, true, false);
               }) < 0.5);
}

BOOST_AUTO_TEST_SUITE_END()
