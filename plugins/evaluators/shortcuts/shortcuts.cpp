#include <algorithm>
#include <map>

#include "tomnn/findings.hpp"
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

/// A rule or a rival, over all the test questions that it answers.
struct Overall {
    std::string kind, name;
    double agreeing = 0, right = 0, questions = 0;  // `right` is the model's

    double agreement() const { return agreeing / questions; }
    double accuracy() const { return right / questions; }
    /// Closely, and more closely than the right answers.
    bool is_followed() const { return agreement() >= 0.9 && agreeing > right + 1e-6; }
    std::string slice() const { return kind + "=" + name; }
};

/// The closest first.
std::vector<Overall> overall(const std::vector<Metric>& metrics, const std::vector<Split>& tests,
                             const std::string& kind) {
    std::map<std::string, Overall> by_name;
    for (const Metric& metric : metrics) {
        if (!metric.slice.starts_with(kind + "=") ||
            std::ranges::count(tests, metric.split, &Split::name) == 0)
            continue;
        const std::string name = metric.slice.substr(kind.size() + 1);
        Overall& rule = by_name.try_emplace(name, Overall{kind, name}).first->second;
        const auto count = static_cast<double>(metric.estimate.count);
        if (metric.name == "margin" || metric.name == kind + "_accuracy")
            rule.right += count * metric.estimate.value;
        if (metric.name != "agreement") continue;
        rule.agreeing += count * metric.estimate.value;
        rule.questions += count;
    }
    std::vector<Overall> all;
    all.reserve(by_name.size());
    for (const auto& [name, rule] : by_name) all.push_back(rule);
    std::ranges::stable_sort(all, std::greater(), &Overall::agreement);
    return all;
}

Sentence on_following(const Overall& rule) {
    const Quantity agreement = share(rule.agreement());
    if (rule.is_followed()) {
        return {"It follows the " + rule.kind + " " + rule.name + ": they agree on ", agreement,
                rule.kind == "rule" ? " of the test questions."
                                    : " of the test questions that have rivals."};
    }
    if (rule.agreement() >= 0.9 && rule.agreeing > rule.right - 1e-6) {
        return {"It agrees with the rule " + rule.name + " just as often as it is right, on ",
                agreement, " of the test questions."};
    }
    return {"It follows no simple rule closely: it is right on ", share(rule.accuracy()),
            " of the test questions, and agrees with the nearest, " + rule.name + ", on ",
            agreement, "."};
}

class Shortcuts : public Evaluator, public RuleObserver, public Explains {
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

    void explain(const std::vector<Metric>& metrics, const std::vector<Split>& splits,
                 Account& account) const override {
        const std::vector<Split> tests = tests_among(splits);
        const std::vector<Overall> rules = overall(metrics, tests, "rule"),
                                   rivals = overall(metrics, tests, "rival");
        if (!rules.empty()) account.say(on_following(rules[0]));
        if (!rivals.empty() && rivals[0].is_followed() &&
            (rules.empty() || rivals[0].agreement() > rules[0].agreement())) {
            account.say(on_following(rivals[0]));
        }
        Plot last{"agreement",
                  "Agreement with each rule",
                  "How often the model answers as the rule does, the closest first.",
                  Form::rows,
                  "rule",
                  "agreement",
                  Unit::share};
        Plot through{"agreement_history",
                     "Agreement with each rule against steps",
                     "The closest simple rules, and the closest rival.",
                     Form::over_steps,
                     "step",
                     "agreement",
                     Unit::share};
        for (const auto* list : {&rules, &rivals}) {
            for (std::size_t rank = 0; rank < list->size(); ++rank) {
                const Overall& rule = (*list)[rank];
                for (const Split& split : tests) {
                    const Metric* metric =
                        find_metric(metrics, split.name, rule.slice(), "agreement");
                    if (metric == nullptr) continue;
                    last.data.push_back({list == &rules ? "Simple rules" : "Rivals", split.name,
                                         rule.name, *metric});
                    if (rank < (list == &rules ? 9 : 1))
                        through.data.push_back({split.name, rule.name, "", *metric});
                }
            }
        }
        account.draw(through);
        account.draw(last);
    }

  private:
    std::map<std::string, std::map<std::string, Rule>> rules_, rivals_;  // by split and name
};

}  // namespace

TOMNN_EVALUATOR(Shortcuts, "shortcuts",
                "What simple rules and rivals score, and how far the model follows them")
