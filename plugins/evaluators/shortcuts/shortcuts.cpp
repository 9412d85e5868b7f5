#include <map>

#include "tomnn/plugin.hpp"

namespace {

using namespace tomnn;

class Shortcuts : public Evaluator {
  public:
    static Options options() { return {}; }
    explicit Shortcuts(const EvaluatorSetup& /*setup*/) {}

    void observe(const Observation& seen) override {
        auto& rules = splits_[seen.split.name];
        for (const auto& [name, answer] : seen.question.baselines) {
            Rule& rule = rules[name];
            const bool right = answer == seen.question.answer;
            rule.score.add(right ? 1 : 0, seen.cluster);
            rule.agreement.add(!answer.empty() && answer == seen.prediction.choice ? 1 : 0,
                               seen.cluster);
            rule.margin.add((seen.correct() ? 1 : 0) - (right ? 1 : 0), seen.cluster);
            if (!right) rule.where_wrong.add(seen.correct() ? 1 : 0, seen.cluster);
        }
    }

    std::vector<Metric> finish(Evaluation& evaluation) override {
        std::vector<Metric> metrics;
        for (const Split& split : evaluation.splits()) {
            for (const auto& [name, rule] : splits_[split.name]) {
                const std::string slice = "rule=" + name;
                metrics.push_back({split.name, slice, "rule_accuracy", rule.score.proportion()});
                metrics.push_back({split.name, slice, "agreement", rule.agreement.proportion()});
                metrics.push_back({split.name, slice, "margin", rule.margin.mean()});
                if (rule.where_wrong.count() > 0) {
                    metrics.push_back(
                        {split.name, slice, "accuracy_where_wrong", rule.where_wrong.proportion()});
                }
            }
        }
        if (metrics.empty()) {
            evaluation.warn("shortcuts: this task's questions have no baselines to compare with");
        }
        return metrics;
    }

  private:
    struct Rule {
        Tally score, agreement, margin, where_wrong;
    };
    std::map<std::string, std::map<std::string, Rule>> splits_;
};

}  // namespace

TOMNN_EVALUATOR(Shortcuts, "shortcuts",
                "What simple rules score, and how far the model follows them")
