#include "sweep/search.hpp"

#include <cmath>

#include "support.hpp"

BOOST_AUTO_TEST_SUITE(searches)
using namespace tomnn;
using host::TuningTrial;
using host::Validated;

namespace {

/// How a trial at that rate stands half-way, or at its end. None if it has diverged.
using Outcomes = std::function<std::optional<Validated>(double rate, bool halfway)>;

double rate_of(const TuningTrial& trial) {
    return std::get<double>(trial.values.at("train.learning_rate").value.value_or(0.0));
}

host::Search searched(const Outcomes& outcome, support::Overrides overrides = {}) {
    overrides.insert(overrides.begin(), "tune.train.learning_rate=[1e-2, 1e-3, 3e-3]");
    const auto file = host::share_folder() / "experiments" / "quickstart.toml";
    host::Search search(resolve(host::load_manifest(file, overrides)).settings.at(0), 0.99);
    for (auto round = search.next_round(); !round.trials.empty(); round = search.next_round()) {
        for (TuningTrial* trial : round.trials) {
            const auto score = outcome(rate_of(*trial), round.halfway);
            (round.halfway ? trial->halfway : trial->end) = score;
            trial->state =
                round.halfway ? TuningTrial::State::halfway : TuningTrial::State::finished;
            if (!score) trial->state = TuningTrial::State::diverged;
        }
    }
    return search;
}

Outcomes peak_at(double best) {
    return [=](double rate, bool /*halfway*/) {
        return Validated{0.9 - std::abs(std::log10(rate / best)) / 10, 1};
    };
}

std::vector<double> rates_in(const host::Search& search) {
    std::vector<double> rates;
    std::ranges::transform(search.trials(), std::back_inserter(rates), rate_of);
    return rates;
}

std::int64_t stopped_in(const host::Search& search) {
    return std::ranges::count(search.trials(), TuningTrial::State::stopped, &TuningTrial::state);
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_grid_grows_past_the_best_value_up_to_its_limit) {
    BOOST_TEST(rates_in(searched(peak_at(3e-3))) == (std::vector{1e-3, 3e-3, 1e-2}));
    BOOST_TEST(rates_in(searched(peak_at(1e-2))) == (std::vector{1e-3, 3e-3, 1e-2, 3e-2}));
    const host::Search low = searched(peak_at(3e-4));
    BOOST_TEST(rates_in(low) == (std::vector{1e-3, 3e-3, 1e-2, 3e-4, 1e-4}));
    BOOST_TEST((rate_of(*low.best()) == 3e-4 && low.keys_at_edge().empty()));
    const host::Search beyond = searched(peak_at(10));
    BOOST_TEST((rate_of(*beyond.best()) == 0.1 && beyond.keys_at_edge().size() == 1));
    BOOST_TEST(searched(peak_at(10), {"tune.extensions=0"}).trials().size() == 3U);
}

BOOST_AUTO_TEST_CASE(loss_breaks_a_tie) {
    const host::Search search = searched(
        [](double rate, bool /*halfway*/) { return Validated{1, rate == 3e-3 ? 0.01 : 0.02}; });
    BOOST_TEST(rate_of(*search.best()) == 3e-3);
}

BOOST_AUTO_TEST_CASE(if_all_diverge_it_looks_lower) {
    const auto works_below = [](double limit) {
        return [=](double rate, bool /*halfway*/) {
            return rate < limit ? std::optional(Validated{0.5, rate}) : std::nullopt;
        };
    };
    BOOST_TEST(rate_of(*searched(works_below(2e-4)).best()) == 1e-4);
    BOOST_TEST(searched(works_below(0)).best() == nullptr);
}

BOOST_AUTO_TEST_CASE(a_slow_rate_is_stopped_and_a_high_one_may_catch_up) {
    const host::Search search = searched(
        [](double rate, bool halfway) {
            return Validated{rate == 3e-3 || !halfway ? 1 : 0.5, 1 - rate};
        },
        {"tune.extensions=0"});
    BOOST_TEST((search.trials()[0].state == TuningTrial::State::stopped));
    BOOST_TEST(rate_of(*search.best()) == 1e-2);
}

BOOST_AUTO_TEST_CASE(stopping_early_never_costs_more_than_mastery_leaves_open) {
    Random random(0);
    std::int64_t stopped = 0;
    for (int experiment = 0; experiment < 100; ++experiment) {
        std::map<std::pair<double, bool>, double> drawn;
        const Outcomes outcome = [&](double rate, bool halfway) {
            const double next = random.uniform() < 0.4 ? 0.995 : random.uniform();
            return Validated{drawn.try_emplace({rate, halfway}, next).first->second, 1};
        };
        const host::Search brief = searched(outcome, {"tune.extensions=0"}),
                           whole = searched(outcome, {"tune={extensions=0, stop_early=false}"});
        stopped += stopped_in(brief);
        BOOST_TEST(stopped_in(whole) == 0);
        BOOST_TEST(brief.best()->end.value_or(Validated()).accuracy >=
                   std::min(0.99, whole.best()->end.value_or(Validated()).accuracy));
    }
    BOOST_TEST(stopped > 20);
}

BOOST_AUTO_TEST_SUITE_END()
