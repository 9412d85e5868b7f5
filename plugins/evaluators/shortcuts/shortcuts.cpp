#include <map>

#include "tomnn/plugin.hpp"
#include "tomnn/questions.hpp"
#include "tomnn/rules.hpp"

namespace {

using namespace tomnn;

struct Rule {
    Tally score, agreement, margin, where_wrong;

    /// `right` and `agrees` are probabilities, for a rule that guesses.
    void add(const Observation& seen, double right, double agrees) {
        const double correct = seen.correct() ? 1 : 0;
        score.add(right, seen.cluster);
        agreement.add(agrees, seen.cluster);
        margin.add(correct - right, seen.cluster);
        if (right == 0) where_wrong.add(correct, seen.cluster);
    }

    void add(const Observation& seen, const std::string& answer) {
        add(seen, answer == seen.question.answer ? 1 : 0,
            !answer.empty() && answer == seen.prediction.choice ? 1 : 0);
    }

    void report(const std::string& split, const std::string& kind, const std::string& name,
                std::vector<Metric>& metrics) const {
        const std::string slice = kind + "=" + name;
        metrics.push_back({split, slice, kind + "_accuracy", score.proportion()});
        metrics.push_back({split, slice, "agreement", agreement.proportion()});
        metrics.push_back({split, slice, "margin", margin.mean()});
        if (where_wrong.count() > 0) {
            metrics.push_back({split, slice, "accuracy_where_wrong", where_wrong.proportion()});
        }
    }
};

class Shortcuts : public Evaluator, public RuleObserver {
  public:
    static Options options() { return {}; }
    explicit Shortcuts(const EvaluatorSetup& /*setup*/) {}

    void observe(const Observation& seen) override {
        auto& rules = rules_[seen.split.name];
        for (const auto& [name, answer] : seen.question.baselines) rules[name].add(seen, answer);
    }

    void observe_rules(const Observation& seen, const Guesses& guesses,
                       const RuleAnswers& rivals) override {
        for (const auto& [name, guess] : guesses) {
            rules_[seen.split.name][name].add(
                seen, chance_of(seen.question, guess, seen.question.answer),
                chance_of(seen.question, guess, seen.prediction.choice));
        }
        for (const auto& [name, answer] : rivals) rivals_[seen.split.name][name].add(seen, answer);
    }

    std::vector<Metric> finish(Evaluation& evaluation) override {
        std::vector<Metric> metrics;
        for (const Split& split : evaluation.splits()) {
            for (const auto& [name, rule] : rules_[split.name]) {
                rule.report(split.name, "rule", name, metrics);
            }
            for (const auto& [name, rival] : rivals_[split.name]) {
                rival.report(split.name, "rival", name, metrics);
            }
        }
        if (metrics.empty()) {
            evaluation.warn("shortcuts: this task's questions have no baselines to compare with");
        }
        return metrics;
    }

  private:
    std::map<std::string, std::map<std::string, Rule>> rules_, rivals_;  // by split and name
};

}  // namespace

TOMNN_EVALUATOR(Shortcuts, "shortcuts",
                "What simple rules and rivals score, and how far the model follows them")
