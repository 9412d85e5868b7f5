// Evaluators on stand-in models whose scores are known beforehand.

#include <cmath>

#include "replay.hpp"
#include "support.hpp"

BOOST_AUTO_TEST_SUITE(evaluators)
using namespace tomnn;

namespace {

/// Puts 0.6 on what `rule` answers, or on the truth, and 0.1 on each of the two other choices.
/// Its trained states hold whether the first named character saw the second leave.
class StandIn : public Evaluation, public Predictor {
  public:
    explicit StandIn(std::string rule) : rule_(std::move(rule)) {}

    double measure(const std::string& evaluator, const std::string& slice,
                   const std::string& name) {
        const host::Plugin* plugin =
            &host::find_plugin(evaluator, "evaluator", host::plugin_folders());
        const Settings settings("", plugin->options);
        const auto made = plugin->factories->evaluator({settings, 0});
        for (const std::int64_t index : data_.sample(splits_[0], 300)) {
            const Example example = data_.example(splits_[0], index);
            const std::vector<Prediction> predictions = predict({&example, 1});
            for (std::size_t at = 0; at < predictions.size(); ++at) {
                made->observe({splits_[0], example, example.questions[at], predictions[at], ""});
            }
        }
        for (const Metric& metric : made->finish(*this)) {
            if (metric.slice == slice && metric.name == name) return metric.estimate.value;
        }
        return std::nan("");
    }

    const Task& task() const override { return data_.task(); }
    const std::vector<Split>& splits() const override { return splits_; }
    Predictor& predictor() override { return *this; }
    void save(const std::string& /*file_name*/, std::string_view /*bytes*/) override {}
    void warn(const std::string& message) override { BOOST_ERROR(message); }

    std::vector<Prediction> predict(std::span<const Example> examples) override {
        std::vector<Prediction> predictions;
        for (const Example& example : examples) {
            for (const Question& question : example.questions) {
                Prediction& made = predictions.emplace_back(Prediction{{}, question.answer, "the"});
                for (const auto& [rule, guess] : question.baselines) {
                    made.choice = rule == rule_ ? guess : made.choice;
                }
                for (const std::string& choice : question.choices) {
                    made.probabilities.push_back(choice == made.choice ? 0.6 : 0.1);
                }
            }
        }
        return predictions;
    }

    HiddenStates hidden_states(std::span<const Example> examples, bool untrained) override {
        HiddenStates states{2, {{}}};
        for (const Example& example : examples) {
            const replay::Story story = replay::read(example.context);
            for (const Question& question : example.questions) {
                const auto named = replay::named_in(story, question.prompt);
                const bool saw = !untrained && named.size() == 2 &&
                                 story.saw_leave.at(named[1]).contains(named[0]);
                const auto noise = static_cast<float>(random_.normal());
                states.layers[0].insert(states.layers[0].end(),
                                        {noise, noise + (saw ? 0.5F : 0.0F)});
            }
        }
        return states;
    }

  private:
    std::string rule_;
    host::Dataset data_{support::quickstart()};
    std::vector<Split> splits_{data_.named("test_k2", "")};
    Random random_{1};
};

}  // namespace

BOOST_AUTO_TEST_CASE(a_reasoner_is_told_from_the_best_shortcut) {
    StandIn reasoner("");
    BOOST_TEST(reasoner.measure("accuracy", "all", "accuracy") == 1);
    BOOST_TEST(reasoner.measure("accuracy", "all", "vocabulary_accuracy") == 0);
    BOOST_TEST(reasoner.measure("shortcuts", "rule=earliest_leaver", "accuracy_where_wrong") == 1);
    BOOST_TEST(reasoner.measure("minimal_pairs", "pair=presence", "both_correct") == 1);
    BOOST_TEST(reasoner.measure("minimal_pairs", "pair=presence", "best_shortcut") == 0);

    StandIn shortcut("earliest_leaver");
    BOOST_TEST(shortcut.measure("accuracy", "all", "accuracy") > 0.85);
    BOOST_TEST(shortcut.measure("accuracy", "all", "accuracy") ==
               shortcut.measure("accuracy", "all", "best_shortcut"));
    BOOST_TEST(shortcut.measure("shortcuts", "rule=earliest_leaver", "agreement") == 1);
    BOOST_TEST(shortcut.measure("shortcuts", "rule=earliest_leaver", "accuracy_where_wrong") == 0);
    BOOST_TEST(shortcut.measure("minimal_pairs", "pair=presence", "both_correct") == 0);
    BOOST_TEST(shortcut.measure("minimal_pairs", "pair=renaming", "same_answer") == 1);
}

BOOST_AUTO_TEST_CASE(calibration_is_what_a_hand_calculation_gives) {
    StandIn reasoner("");
    BOOST_TEST(std::abs(reasoner.measure("calibration", "all", "log_loss") + std::log(0.6)) < 1e-9);
    BOOST_TEST(std::abs(reasoner.measure("calibration", "all", "outside_choices") - 0.2) < 1e-9);
    BOOST_TEST(std::abs(reasoner.measure("calibration", "all", "calibration_error") - 0.25) <
               1e-9);  // sure 0.6 / 0.8, right always
}

BOOST_AUTO_TEST_CASE(a_probe_finds_a_planted_direction_and_nothing_in_noise) {
    StandIn model("");
    BOOST_TEST(model.measure("probe", "presence_asked/layer=0", "probe_accuracy") == 1);
    BOOST_TEST(std::abs(model.measure("probe", "presence_asked/layer=0", "untrained_accuracy") -
                        4.0 / 6) < 0.02);  // 4 edges in 6 pairs
}

BOOST_AUTO_TEST_SUITE_END()
