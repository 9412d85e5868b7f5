#include <fmt/format.h>

#include <numeric>
#include <unordered_set>

#include "replay.hpp"
#include "support.hpp"

BOOST_AUTO_TEST_SUITE(sally_anne_task)
using namespace tomnn;
using support::Overrides;
using support::quickstart;

namespace {

template <class Visit>
void each_question(const host::Dataset& data, const std::string& split, std::int64_t examples,
                   const Visit& visit) {
    for (const std::int64_t index : data.sample(data.named(split, "test"), examples)) {
        const Example example = data.example(data.named(split, "test"), index);
        for (const Question& question : example.questions) {
            visit(example, question);
        }
    }
}

std::map<std::string, double> rule_scores(const host::Dataset& data, const std::string& split,
                                          std::int64_t examples) {
    std::map<std::string, double> scores;
    double count = 0;
    each_question(data, split, examples, [&](const Example& /*example*/, const Question& question) {
        ++count;
        for (const auto& [rule, guess] : question.baselines) {
            scores[rule] += guess == question.answer ? 1 : 0;
        }
    });
    for (auto& [rule, score] : scores) score /= count;
    return scores;
}

/// The story's graph with its names numbered in whichever way gives the least edge list.
std::set<std::pair<int, int>> shape_of(const std::string& context) {
    const replay::Story story = replay::read(context);
    std::vector<std::string> names = story.exits;
    std::ranges::sort(names);
    std::set<std::set<std::pair<int, int>>> forms;
    do {
        const auto number = [&](const std::string& name) {
            return static_cast<int>(std::ranges::find(names, name) - names.begin());
        };
        std::set<std::pair<int, int>> edges;
        for (const auto& [leaver, watchers] : story.saw_leave) {
            for (const std::string& watcher : watchers) {
                edges.emplace(number(watcher), number(leaver));
            }
        }
        forms.insert(edges);
    } while (std::ranges::next_permutation(names).found);
    return *forms.begin();
}

const std::vector<Overrides> variants{
    {},
    {"task.characters=6", "task.interactions=9", "task.containers=4",
     "task.test_orders=[1,2,3,4,5,6]"},
    {"task.characters=8", "task.interactions=14", "task.test_orders=[2,5,8]"},
    {"task.characters=2", "task.interactions=1", "task.containers=2", "task.test_orders=[1,2]"},
    {"task.hold_out=shapes"},
    {"task.hold_out=names", "task.wording=statement"},
    {"task.hold_out=characters", "task.test_orders=[1,5]"},
    {"task.train_orders=[1,2,3]", "task.order_weights=[3,2,1]", "task.pad_to_order=3"},
    {"task.stay_probability=0.4"},
    {"task.return_probability=0.6", "task.test_orders=[1,2,3,4]"},
    {"task.distractor_probability=0.5"},
    {"task.any_density=true", "task.hold_out=characters", "task.test_orders=[1,5]"},
    {"task.any_role=true", "task.hold_out=names"},
    {"task.distinct_moves=true", "task.containers=4", "task.stay_probability=0.3"},
    {"task.balanced_answers=true", "task.train_orders=[1,2,3,4]", "task.return_probability=0.5"},
    {"task.characters=8", "task.containers=9", "task.any_density=true", "task.any_role=true",
     "task.distinct_moves=true", "task.balanced_answers=true", "task.test_orders=[4,8]",
     "task.hard_questions=64", "task.deep_questions=24"},
    {"task.characters=5", "task.interactions=7", "task.stay_probability=0.5",
     "task.return_probability=0.5", "task.distractor_probability=0.5"}};

}  // namespace

BOOST_AUTO_TEST_CASE(split_sizes_are_those_of_table_3) {
    for (const auto& [n, m, train, test] : {std::array{4, 4, 1306368, 93312},
                                            {5, 7, 1161216, 82944},
                                            {5, 8, 1161216, 82944},
                                            {6, 7, 1032192, 73728},
                                            {6, 8, 1032192, 73728},
                                            {6, 9, 1032192, 73728}}) {
        for (const int q : {3, 4}) {
            const host::Dataset data(quickstart(
                {fmt::format("task.characters={}", n), fmt::format("task.interactions={}", m),
                 fmt::format("task.containers={}", q), "task.questions_per_scene=1"}));
            BOOST_TEST(data.named("train", "").questions() == train);
            for (const char* split : {"test_k1", "test_k2", "test_k3"}) {
                BOOST_TEST(data.named(split, "").questions() == test);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(replaying_the_text_gives_the_answer_under_every_option) {
    for (const Overrides& overrides : variants) {
        const host::Dataset data(quickstart(overrides));
        for (const Split& split : data.splits()) {
            each_question(
                data, split.name, 150, [&](const Example& example, const Question& question) {
                    BOOST_TEST_REQUIRE(
                        replay::answer(example.context, question.prompt) == question.answer,
                        example.context + "\n" + question.prompt);
                    const auto named =
                        replay::named_in(replay::read(example.context), question.prompt);
                    BOOST_TEST_REQUIRE(
                        std::to_string(std::set(named.begin(), named.end()).size()) ==
                        to_string(question.tags[0].second));
                });
        }
    }
}

BOOST_AUTO_TEST_CASE(no_held_out_scene_is_among_all_1306368_training_scenes) {
    const host::Dataset data(quickstart({"task.questions_per_scene=1"}));
    const Split train = data.named("train", "");
    const Split test = data.named("test_k1", "");
    std::unordered_set<std::uint64_t> scenes;
    for (const Split* split : {&train, &test}) {
        for (std::int64_t index = 0; index < split->examples; ++index) {
            scenes.insert(host::hash_of(data.bare_example(*split, index).context));
        }
    }
    BOOST_TEST(std::ssize(scenes) == train.examples + test.examples);
}

BOOST_AUTO_TEST_CASE(validation_keeps_the_structure_and_changes_the_moves) {
    const host::Dataset data(
        quickstart({"task.containers=2"}));  // where a fresh draw often repeats
    for (const std::int64_t index : data.sample(data.named("validation", ""), 3000)) {
        const Example example = data.example(data.named("validation", ""), index);
        const replay::Story fresh = replay::read(example.context);
        const replay::Story trained =
            replay::read(data.example(data.named("train", ""), index).context);
        BOOST_TEST_REQUIRE((fresh.saw_leave == trained.saw_leave));
        BOOST_TEST_REQUIRE((fresh.moves != trained.moves));
    }
}

BOOST_AUTO_TEST_CASE(simple_rules_score_their_exact_expectations) {
    const host::Dataset data(quickstart({"task.questions_per_scene=24"}));
    // Over all 120 graphs at (4,4,3). The 112 for training differ by a few tenths of a point.
    for (const auto& [split, first, last, earliest] :
         {std::tuple{"seen_k2", 0.778, 0.556, 0.889}, {"seen_k3", 0.667, 0.472, 0.772}}) {
        auto scores = rule_scores(data, split, 6000);
        BOOST_TEST(std::abs(scores["first_named"] - first) < 0.012);
        BOOST_TEST(std::abs(scores["last_named"] - last) < 0.012);
        BOOST_TEST(std::abs(scores["earliest_leaver"] - earliest) < 0.012);
        BOOST_TEST(std::abs(scores["initial_location"] - 1.0 / 3) < 0.02);
    }
}

BOOST_AUTO_TEST_CASE(on_the_hard_splits_no_rule_is_far_above_its_floor) {
    for (const Overrides& overrides :
         {Overrides{}, {"seed=1"}, {"task.characters=6", "task.interactions=9"}}) {
        const host::Dataset data(quickstart(overrides));
        for (const auto& [rule, score] : rule_scores(data, "hard_k2", 1024)) {
            BOOST_TEST(score < 0.52, rule << " " << score);
        }
        for (const auto& [rule, score] : rule_scores(data, "hard_k3", 1024)) {
            BOOST_TEST(score < 0.39, rule << " " << score);
        }
    }
}

BOOST_AUTO_TEST_CASE(nor_is_any_place_in_the_question_or_in_the_order_of_exits) {
    for (const Overrides& overrides : {Overrides{}, {"task.characters=6", "task.interactions=9"}}) {
        std::array<int, 6> right{};
        each_question(
            host::Dataset(quickstart(overrides)), "hard_k3", 1024,
            [&](const Example& example, const Question& question) {
                const replay::Story story = replay::read(example.context);
                std::vector<std::int64_t> exits;
                for (const std::string& name : replay::named_in(story, question.prompt))
                    exits.push_back(std::ranges::find(story.exits, name) - story.exits.begin());
                for (std::size_t place = 0; place < right.size(); ++place) {
                    if (place == 3) std::ranges::sort(exits);
                    right[place] += story.moves[exits[place % 3]].first == question.answer ? 1 : 0;
                }
            });
        BOOST_TEST(std::ranges::max(right) < 0.39 * 1024);
    }
}

BOOST_AUTO_TEST_CASE(pairs_differ_in_one_respect_and_presence_defeats_every_rule) {
    for (const Overrides& overrides : {variants[0], variants[1], variants.back()}) {
        const host::Dataset data(quickstart(overrides));
        const auto& pairs = data.task();
        const Split split = data.named("test_k2", "");
        for (const std::string& kind : pairs.pair_kinds(split)) {
            int made = 0;
            for (std::int64_t rank = 0; rank < 300; ++rank) {
                const auto pair = pairs.pair(split, kind, spread(rank, 300, split.examples));
                if (!pair) continue;
                ++made;
                const Question& one = pair->first.questions[0];
                const Question& other = pair->second.questions[0];
                BOOST_TEST_REQUIRE(pair->first.context != pair->second.context);
                BOOST_TEST_REQUIRE(replay::answer(pair->first.context, one.prompt) == one.answer);
                BOOST_TEST_REQUIRE(replay::answer(pair->second.context, other.prompt) ==
                                   other.answer);
                BOOST_TEST_REQUIRE((one.answer != other.answer) == (kind == "presence"));
                BOOST_TEST_REQUIRE((one.baselines == other.baselines));
                BOOST_TEST_REQUIRE((replay::read(pair->first.context).exits ==
                                    replay::read(pair->second.context).exits) ==
                                   (kind != "renaming"));
            }
            BOOST_TEST(made > 30, kind);
        }
    }
}

BOOST_AUTO_TEST_CASE(a_move_pair_differs_in_one_word_and_in_its_answer) {
    for (const Overrides& overrides : {variants[0], variants.back()}) {
        const host::Dataset data(quickstart(overrides));
        const Split split = data.named("test_k2", "");
        int made = 0;
        for (std::int64_t rank = 0; rank < 200; ++rank) {
            const auto pair = data.task().pair(split, "move", spread(rank, 200, split.examples));
            if (!pair) continue;
            ++made;
            const Question& other = pair->second.questions[0];
            BOOST_TEST_REQUIRE(replay::answer(pair->second.context, other.prompt) == other.answer);
            BOOST_TEST_REQUIRE(pair->first.questions[0].answer != other.answer);
            const auto one = replay::words(pair->first.context),
                       two = replay::words(pair->second.context);
            BOOST_TEST_REQUIRE(one.size() == two.size());
            BOOST_TEST_REQUIRE(std::inner_product(one.begin(), one.end(), two.begin(), 0,
                                                  std::plus(), std::not_equal_to()) == 1);
        }
        BOOST_TEST(made > 100);
    }
}

BOOST_AUTO_TEST_CASE(a_scratchpad_says_who_joins_as_the_text_has_it) {
    for (Overrides overrides : {variants[0], variants.back()}) {
        overrides.emplace_back("task.scratchpad=true");
        const host::Dataset data(quickstart(overrides));
        const Split split = data.named("test_k3", "");
        for (const std::int64_t index : data.sample(split, 200)) {
            const Example example = data.example(split, index);
            const replay::Story story = replay::read(example.context);
            for (std::size_t number = 0; number < example.questions.size(); ++number) {
                replay::People chain;
                std::string expected, last;
                for (const std::string& name :
                     replay::named_in(story, example.questions[number].prompt)) {
                    const bool joins = std::ranges::includes(story.saw_leave.at(name), chain);
                    if (joins) chain.insert(last = name);
                    expected += name + (joins ? " yes " : " no ");
                }
                BOOST_TEST_REQUIRE(example.questions[number].scratchpad.value() ==
                                   expected + "so " + last);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(first_order_depends_on_presence_only_in_richer_scenes) {
    for (const Overrides& overrides : {Overrides{}, {"task.stay_probability=0.4"}}) {
        const host::Dataset data(quickstart(overrides));
        int made = 0;
        for (std::int64_t index = 0; index < 200; ++index) {
            made += data.task().pair(data.named("test_k1", ""), "presence", index) ? 1 : 0;
        }
        BOOST_TEST((made > 0) == !overrides.empty());
    }
}

BOOST_AUTO_TEST_CASE(each_kind_of_hold_out_keeps_its_material_from_training) {
    const auto overlap = [](const std::string& hold_out, const auto& features_of) {
        const host::Dataset data(
            quickstart({"task.hold_out=" + hold_out, "task.questions_per_scene=1"}));
        std::set<std::string> trained;
        each_question(data, "train", 600, [&](const Example& example, const Question&) {
            trained.merge(features_of(example.context));
        });
        int shared = 0;
        each_question(data, "test_k1", 60, [&](const Example& example, const Question&) {
            for (const std::string& feature : features_of(example.context)) {
                shared += trained.contains(feature) ? 1 : 0;
            }
        });
        return shared;
    };
    const auto shape = [](const std::string& context) {
        std::string edges;
        for (const auto& [from, to] : shape_of(context)) edges += fmt::format("{}>{} ", from, to);
        return std::set{edges};
    };
    const auto names = [](const std::string& context) {
        const auto exits = replay::read(context).exits;
        return std::set(exits.begin(), exits.end());
    };
    BOOST_TEST(overlap("structures", shape) == 60);  // the paper's are only relabellings
    BOOST_TEST(overlap("shapes", shape) == 0);
    BOOST_TEST(overlap("names", names) == 0);
    BOOST_TEST(overlap("characters", [&](const std::string& context) {
                   return std::set{std::to_string(names(context).size())};
               }) == 0);
}

BOOST_AUTO_TEST_CASE(orders_are_mixed_by_their_weights_and_padded_to_one_length) {
    const host::Dataset data(quickstart({"task.train_orders=[1,3]", "task.order_weights=[9,1]",
                                         "task.pad_to_order=3", "task.questions_per_scene=8"}));
    double third = 0;
    each_question(data, "train", 2000, [&](const Example&, const Question& question) {
        third += to_string(question.tags[0].second) == "3" ? 1 : 0;
        BOOST_TEST_REQUIRE(replay::words(question.prompt).size() == 12U);
    });
    BOOST_TEST(std::abs(third / 16000 - 0.1) < 0.01);
}

BOOST_AUTO_TEST_SUITE_END()
