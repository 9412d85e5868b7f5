// What the options for scenes that give less away do, as the text shows it.

#include <fmt/format.h>

#include "replay.hpp"
#include "support.hpp"

BOOST_AUTO_TEST_SUITE(scene_options)
using namespace tomnn;
using support::Overrides;
using support::quickstart;

namespace {

std::vector<Example> examples_of(const Overrides& overrides, const std::string& split,
                                 std::int64_t count) {
    const host::Dataset data(quickstart(overrides));
    std::vector<Example> examples;
    for (const std::int64_t index : data.sample(data.named(split, "test"), count)) {
        const Example example = data.example(data.named(split, "test"), index);
        examples.push_back(example);
    }
    return examples;
}

/// Who saw whom leave, with each name replaced by its place among the exits.
std::set<std::pair<std::int64_t, std::int64_t>> edges_of(const Example& example) {
    const replay::Story story = replay::read(example.context);
    const auto place = [&](const std::string& name) {
        return std::ranges::find(story.exits, name) - story.exits.begin();
    };
    std::set<std::pair<std::int64_t, std::int64_t>> edges;
    for (const auto& [leaver, watchers] : story.saw_leave) {
        for (const std::string& watcher : watchers) edges.emplace(place(watcher), place(leaver));
    }
    return edges;
}

/// The share of the questions of `order` whose chain ends at each place.
std::vector<double> shares_by_place(const std::vector<Example>& examples, std::size_t order) {
    std::vector<double> shares(order);
    double count = 0;
    for (const Example& example : examples) {
        const replay::Story story = replay::read(example.context);
        for (const Question& question : example.questions) {
            const auto named = replay::named_in(story, question.prompt);
            if (named.size() != order) continue;
            replay::People chain;
            std::size_t last = 0;
            for (std::size_t place = 0; place < order; ++place) {
                if (std::ranges::includes(story.saw_leave.at(named[place]), chain))
                    chain.insert(named[last = place]);
            }
            ++shares[last];
            ++count;
        }
    }
    for (double& share : shares) share /= count;
    return shares;
}

std::string refusal_of(const Overrides& overrides) {
    return support::refusal([&] { host::Dataset{quickstart(overrides)}; });
}

}  // namespace

BOOST_AUTO_TEST_CASE(any_density_gives_every_number_of_interactions) {
    std::set<std::size_t> sizes;
    for (const Example& example : examples_of({"task.any_density=true"}, "train", 400))
        sizes.insert(edges_of(example).size());
    BOOST_TEST((sizes == std::set<std::size_t>{2, 3, 4, 5, 6}));
    BOOST_TEST(support::has(refusal_of({"task.any_density=true", "task.interactions=5"}),
                            "has no effect with task.any_density"));
}

BOOST_AUTO_TEST_CASE(any_role_lets_any_two_names_meet_in_any_order) {
    for (const auto& [any_role, pairs] : {std::pair{false, 12U * 9}, {true, 12U * 11}}) {
        std::set<std::pair<std::string, std::string>> first_two;
        for (const Example& example :
             examples_of({fmt::format("task.any_role={}", any_role)}, "train", 3000)) {
            const auto exits = replay::read(example.context).exits;
            BOOST_TEST_REQUIRE(std::set(exits.begin(), exits.end()).size() == 4U);
            first_two.emplace(exits[0], exits[1]);
        }
        BOOST_TEST(first_two.size() == pairs);
    }
}

BOOST_AUTO_TEST_CASE(under_any_role_a_held_out_graph_is_no_renaming_of_a_trained_one) {
    const Overrides overrides{"task.any_role=true", "task.any_density=true", "task.characters=5"};
    std::set<std::set<std::pair<std::int64_t, std::int64_t>>> trained;
    for (const Example& example : examples_of(overrides, "train", 2000))
        trained.insert(edges_of(example));
    BOOST_TEST(trained.size() > 60U);
    for (const Example& example : examples_of(overrides, "test_k2", 200))
        BOOST_TEST_REQUIRE(!trained.contains(edges_of(example)));
    BOOST_TEST(support::has(refusal_of({"task.any_role=true", "task.interactions=6"}),
                            "none to hold out"));

    // Weights that were trained without it have seen all five templates of (4,4).
    const host::Dataset tested(quickstart({"task.any_role=true"})), earlier(quickstart());
    BOOST_TEST(tested.task().trained_part(tested.named("test_k2", ""), earlier.task()).value() ==
               "2 of its 2 structures");
}

BOOST_AUTO_TEST_CASE(distinct_moves_use_no_container_twice) {
    for (const std::size_t containers : {4, 5}) {
        const Overrides overrides{"task.distinct_moves=true",
                                  fmt::format("task.containers={}", containers)};
        for (const char* split : {"train", "validation", "hard_k3"}) {
            for (const Example& example : examples_of(overrides, split, 200)) {
                const replay::Story story = replay::read(example.context);
                std::set<std::string> places;
                for (const auto& [container, witnesses] : story.moves) places.insert(container);
                BOOST_TEST_REQUIRE(places.size() == 4U);
                BOOST_TEST_REQUIRE(places.contains(story.initial) == (containers == 4));
            }
        }
        const host::Dataset data(quickstart(overrides));
        for (std::int64_t index = 0; index < 50; ++index) {
            const auto pair = data.task().pair(data.named("test_k2", ""), "move", index);
            BOOST_TEST_REQUIRE(pair.has_value() == (containers == 5));
            if (!pair) continue;
            BOOST_TEST_REQUIRE(pair->second.questions[0].answer ==
                               replay::read(pair->first.context).initial);
        }
    }
    BOOST_TEST(
        support::has(refusal_of({"task.distinct_moves=true"}), "set task.containers to 4 or more"));
}

BOOST_AUTO_TEST_CASE(balanced_answers_end_the_chain_as_often_at_each_place) {
    Overrides overrides{"task.characters=8",          "task.any_density=true",
                        "task.train_orders=[2,4]",    "task.test_orders=[8]",
                        "task.train_structures=1000", "task.held_out_structures=200"};
    BOOST_TEST(shares_by_place(examples_of(overrides, "train", 1000), 4)[0] > 0.35);
    overrides.emplace_back("task.balanced_answers=true");
    for (const char* scenes : {"task.return_probability=0", "task.return_probability=0.3"}) {
        overrides.emplace_back(scenes);
        for (const auto& [split, order] :
             {std::pair{"train", 2}, {"validation", 4}, {"test_k8", 8}}) {
            for (const double share : shares_by_place(examples_of(overrides, split, 1000), order))
                BOOST_TEST(std::abs(share - 1.0 / order) < 0.03, split << " " << share);
        }
    }
}

BOOST_AUTO_TEST_CASE(balanced_questions_still_differ_when_a_place_runs_out) {
    for (const Example& example : examples_of(
             {"task.balanced_answers=true", "task.questions_per_scene=12"}, "test_k2", 50)) {
        std::set<std::string> prompts;
        for (const Question& question : example.questions) prompts.insert(question.prompt);
        BOOST_TEST_REQUIRE(prompts.size() == 12U);
    }
}

BOOST_AUTO_TEST_CASE(deep_share_makes_each_rival_wrong_more_often_in_training_and_not_in_tests) {
    const Overrides plain{"task.characters=8",          "task.containers=9",
                          "task.distinct_moves=true",   "task.any_density=true",
                          "task.train_orders=[2,4]",    "task.test_orders=[4]",
                          "task.train_structures=1000", "task.questions_per_scene=8"};
    Overrides deep = plain;
    deep.emplace_back("task.deep_share=0.6");
    const auto wrong = [](const Overrides& overrides, const char* split, const char* rival) {
        double questions = 0, mistakes = 0;
        for (const Example& example : examples_of(overrides, split, 3000)) {
            std::set<std::string> prompts;
            for (const Question& question : example.questions) {
                BOOST_TEST_REQUIRE(prompts.insert(question.prompt).second);
                if (std::get<std::int64_t>(question.tags[0].second) != 4) continue;
                BOOST_TEST_REQUIRE(replay::answer(example.context, question.prompt) ==
                                   question.answer);
                ++questions;
                mistakes +=
                    replay::rival(rival, example.context, question.prompt) != question.answer ? 1
                                                                                              : 0;
            }
        }
        return mistakes / questions;
    };
    for (const char* rival : {"first_and_last_member", "last_two_members"}) {
        const double by_chance = wrong(plain, "train", rival);
        BOOST_TEST(by_chance > 0);
        for (const char* split : {"train", "validation"})
            BOOST_TEST(wrong(deep, split, rival) > 4 * by_chance, rival << " on " << split);
    }
    for (const char* split : {"test_k4", "seen_k4"}) {
        const auto prompts = [&](const Overrides& overrides) {
            std::vector<std::string> all;
            for (const Example& example : examples_of(overrides, split, 200)) {
                for (const Question& question : example.questions) all.push_back(question.prompt);
            }
            return all;
        };
        BOOST_TEST(prompts(deep) == prompts(plain), split);
    }
}

BOOST_AUTO_TEST_SUITE_END()
