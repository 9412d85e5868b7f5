#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <set>

#include "eval/scoring.hpp"
#include "replay.hpp"
#include "support.hpp"
#include "tomnn/text.hpp"

BOOST_AUTO_TEST_SUITE(rivals)
using namespace tomnn;

namespace {

const support::Overrides six{"task.characters=6", "task.interactions=9", "task.deep_questions=240",
                             "task.test_orders=[2,3,4,5,6]"};

support::Overrides with(support::Overrides overrides, const support::Overrides& more) {
    overrides.insert(overrides.end(), more.begin(), more.end());
    return overrides;
}

/// Answers as the text-replay labeller says that a rival does.
class RivalAsModel : public Predictor {
  public:
    explicit RivalAsModel(std::string rule) : rule_(std::move(rule)) {}

    std::vector<Prediction> predict(std::span<const Example> examples) override {
        std::vector<Prediction> predictions;
        for (const Example& example : examples) {
            for (const Question& question : example.questions) {
                const std::string choice =
                    rule_.empty() ? replay::answer(example.context, question.prompt)
                                  : replay::rival(rule_, example.context, question.prompt);
                predictions.push_back({std::vector(question.choices.size(), 0.0), choice, choice});
            }
        }
        return predictions;
    }

  private:
    std::string rule_;
};

/// Through the host's own scoring, by slice and metric.
std::map<std::string, double> scores_on_deep_k4(const std::string& rule) {
    host::RunSpec spec = support::quickstart(six);
    spec.evaluation.splits = {"deep_k4"};
    const host::Dataset data(spec);
    const host::QuestionFilter filter(spec, data);
    RivalAsModel model(rule);
    const host::RunFolder folder{std::filesystem::temp_directory_path() /
                                 fmt::format("tomnn-rivals-{}", getpid())};
    const host::Results results =
        host::score(make_eval_set(filter, spec.evaluation.questions), model, folder, {});
    std::filesystem::remove_all(folder.path);
    std::map<std::string, double> scores;
    for (const auto& [evaluator, metric] : results.metrics) {
        scores[metric.slice + " " + metric.name] = metric.estimate.value;
    }
    return scores;
}

const std::vector<std::string> names{"stop_at_failure",       "last_member_only",
                                     "first_member_only",     "earliest_seen_by_first",
                                     "first_and_last_member", "last_two_members"};

}  // namespace

BOOST_AUTO_TEST_CASE(replaying_the_text_gives_every_rivals_answer_and_deep_questions_trip_theirs) {
    for (const support::Overrides& overrides :
         {six,
          with(six, {"task.hold_out=shapes", "task.wording=statement", "task.train_orders=[1,3]"}),
          with(six, {"task.stay_probability=0.4", "task.return_probability=0.5",
                     "task.distractor_probability=0.3"}),
          with(six, {"task.characters=8", "task.interactions=12", "task.test_orders=[7,8]"})}) {
        const host::Dataset data(support::quickstart(overrides));
        for (const Split& split : data.splits()) {
            std::map<std::string, int> shares;
            const bool deep = split.name.starts_with("deep");
            for (const std::int64_t index : data.sample(split, deep ? split.examples : 25)) {
                const Example example = data.example(split, index);
                for (const Question& question : example.questions) {
                    BOOST_TEST_REQUIRE(question.rules.size() ==
                                       (std::get<0>(question.tags[0].second) >= 3 ? 6U : 0U));
                    for (const auto& [rule, answers, kind] : question.rules) {
                        BOOST_TEST_REQUIRE((kind == RuleKind::rival));
                        BOOST_TEST_REQUIRE(
                            answers.at(0) == replay::rival(rule, example.context, question.prompt),
                            rule + "\n" + example.context + "\n" + question.prompt);
                    }
                    if (!deep) continue;
                    const std::string against = to_string(question.tags.at(2).second);
                    BOOST_TEST_REQUIRE(question.answer ==
                                       replay::answer(example.context, question.prompt));
                    BOOST_TEST_REQUIRE(question.answer !=
                                       replay::rival(against, example.context, question.prompt));
                    ++shares[against];
                }
            }
            if (!deep) continue;
            BOOST_TEST(shares.size() == (split.name == "deep_k3" ? 4U : 6U));
            for (const auto& [rule, count] : shares) BOOST_TEST(count * shares.size() == 240U);
        }
    }
}

BOOST_AUTO_TEST_CASE(each_rival_as_a_model_gets_nothing_on_its_own_share_and_so_as_its_headline) {
    for (const std::string& rule : names) {
        auto scores = scores_on_deep_k4(rule);
        BOOST_TEST(scores.at("against=" + rule + " accuracy") == 0, rule);
        BOOST_TEST(scores.at("worst_share accuracy") == 0, rule);
        BOOST_TEST(scores.at("all accuracy") > 0.1, rule);
        BOOST_TEST(scores.at("all accuracy") == scores.at("rival=" + rule + " rival_accuracy"));
        BOOST_TEST(scores.at("rival=" + rule + " agreement") == 1, rule);
    }
    auto reasoner = scores_on_deep_k4("");
    BOOST_TEST(reasoner.at("worst_share accuracy") == 1);
    BOOST_TEST(reasoner.at("worst_share best_rival") == 0);
    BOOST_TEST(reasoner.at("all best_shortcut") < reasoner.at("all best_rival"));
}

BOOST_AUTO_TEST_CASE(no_deep_question_is_about_a_trained_structure) {
    const host::Dataset data(support::quickstart(
        with(six, {"task.characters=5", "task.interactions=8", "task.test_orders=[4]"})));
    // A name's place in the pool says which of the five characters it stands for.
    const std::string pool = read_text(host::share_folder() / "words" / "names.txt", 1000);
    const std::vector<std::string> people = replay::words(pool);
    const auto structure_of = [&](const Example& example) {
        const auto character = [&](const std::string& name) {
            return (5 * (std::ranges::find(people, name) - people.begin()) + 4) / 12;
        };
        const replay::Story story = replay::read(example.context);
        std::string text;
        for (const std::string& leaver : story.exits) {
            std::set<std::int64_t> watchers;
            for (const std::string& name : story.saw_leave.at(leaver))
                watchers.insert(character(name));
            text += fmt::format("{}<{} ", character(leaver), fmt::join(watchers, ","));
        }
        return text;
    };
    std::set<std::string> trained;
    for (const std::int64_t index : data.sample(data.named("train", ""), 1000)) {
        const Example example = data.example(data.named("train", ""), index);
        trained.insert(structure_of(example));
    }
    BOOST_TEST(trained.size() == 112U);
    for (const std::int64_t index : data.sample(data.named("deep_k4", ""), 240)) {
        const Example example = data.example(data.named("deep_k4", ""), index);
        BOOST_TEST_REQUIRE(!trained.contains(structure_of(example)));
    }
}

BOOST_AUTO_TEST_SUITE_END()
