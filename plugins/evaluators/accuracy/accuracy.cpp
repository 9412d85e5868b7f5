#include <algorithm>
#include <cmath>
#include <map>

#include "tomnn/plugin.hpp"

namespace {

using namespace tomnn;

struct Scores {
    Tally among_choices;
    Tally among_vocabulary;
    double chance = 0;

    void add(const Observation& seen) {
        among_choices.add(seen.correct() ? 1 : 0, seen.cluster);
        among_vocabulary.add(seen.prediction.token == seen.question.answer ? 1 : 0, seen.cluster);
        chance += 1 / static_cast<double>(seen.question.choices.size());
    }

    void report(const std::string& split, const std::string& slice,
                std::vector<Metric>& metrics) const {
        const std::int64_t count = among_choices.count();
        metrics.push_back({split, slice, "accuracy", among_choices.proportion()});
        metrics.push_back({split, slice, "vocabulary_accuracy", among_vocabulary.proportion()});
        // Rounded, so that a long sum of thirds is still a third.
        metrics.push_back({split,
                           slice,
                           "chance",
                           {std::round(1e9 * chance / static_cast<double>(count)) / 1e9, count}});
    }
};

class Accuracy : public Evaluator {
  public:
    static Options options() { return {}; }
    explicit Accuracy(const EvaluatorSetup& /*setup*/) {}

    void observe(const Observation& seen) override {
        PerSplit& split = splits_[seen.split.name];
        split.all.add(seen);
        for (const auto& tag : seen.question.tags) split.slices[tag].add(seen);
        for (const auto& [rule, answer] : seen.question.baselines) {
            split.rules[rule].add(answer == seen.question.answer ? 1 : 0, seen.cluster);
        }
    }

    std::vector<Metric> finish(Evaluation& evaluation) override {
        std::vector<Metric> metrics;
        for (const Split& split : evaluation.splits()) {
            const PerSplit& scores = splits_[split.name];
            scores.all.report(split.name, "all", metrics);
            const auto best = std::ranges::max_element(
                scores.rules, {}, [](const auto& rule) { return rule.second.proportion().value; });
            if (best != scores.rules.end()) {
                metrics.push_back({split.name, "all", "best_shortcut", best->second.proportion()});
            }
            for (const auto& [tag, slice] : scores.slices) {
                slice.report(split.name, tag.first + "=" + to_string(tag.second), metrics);
            }
        }
        return metrics;
    }

  private:
    struct PerSplit {
        Scores all;
        std::map<Tags::value_type, Scores> slices;
        std::map<std::string, Tally> rules;
    };
    std::map<std::string, PerSplit> splits_;
};

}  // namespace

TOMNN_EVALUATOR(Accuracy, "accuracy",
                "Accuracy per split and tag, beside chance and the best shortcut")
