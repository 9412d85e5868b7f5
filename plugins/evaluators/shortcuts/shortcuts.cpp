#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "tomnn/findings.hpp"
#include "tomnn/plugin.hpp"
#include "tomnn/questions.hpp"

namespace {

using namespace tomnn;

struct RuleScore {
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
        metrics.push_back({split, slice, "margin", margin.difference()});
        if (where_wrong.count() > 0) {
            metrics.push_back({split, slice, "accuracy_where_wrong", where_wrong.proportion()});
        }
    }
};

using Rules = std::map<std::string, std::map<std::string, RuleScore>>;  // by split and name

/// A rule or a rival, over all the questions of some splits that it answers.
struct Overall {
    std::string kind, name;
    Estimate agreement;
    double accuracy;  ///< the model's

    /// Closely, and more closely than the right answers.
    bool is_followed() const {
        return agreement.value >= 0.9 && agreement.value > accuracy + 1e-9 &&
               is_surely_most(agreement);
    }
    std::string slice() const { return kind + "=" + name; }
};

/// The closest first.
std::vector<Overall> overall(const Rules& rules, const std::vector<Split>& splits,
                             const std::string& kind) {
    std::map<std::string, RuleScore> by_name;
    for (const Split& split : splits) {
        if (!rules.contains(split.name)) continue;
        for (const auto& [name, rule] : rules.at(split.name)) {
            by_name[name].score.add(rule.score);
            by_name[name].agreement.add(rule.agreement);
            by_name[name].margin.add(rule.margin);
        }
    }
    std::vector<Overall> all;
    all.reserve(by_name.size());
    for (const auto& [name, rule] : by_name)
        all.push_back({kind, name, rule.agreement.proportion(),
                       rule.score.mean().value + rule.margin.mean().value});
    std::ranges::stable_sort(all, std::greater(),
                             [](const Overall& rule) { return rule.agreement.value; });
    return all;
}

/// Where a simple rule is always right, the truth and that rule cannot be told apart.
struct TellingSplits {
    TellingSplits(const Rules& rules, const std::vector<Split>& tests) {
        const auto is_perfect = [](const auto& item) {
            return item.second.score.mean().value == 1;
        };
        for (const Split& split : tests) {
            if (rules.contains(split.name) &&
                std::ranges::any_of(rules.at(split.name), is_perfect)) {
                others.push_back(split.name);
            } else {
                splits.push_back(split);
            }
        }
        if (!splits.empty()) return;
        splits = tests;  // they can still show that the model follows a wrong rule
        others.clear();
    }

    std::vector<Split> splits;
    std::vector<std::string> others;
};

Sentence on_following(const Overall& rule, const TellingSplits& telling) {
    const Quantity agreement = share(rule.agreement.value);
    std::string questions = " of the test questions";
    if (rule.kind == "rival") {
        questions += " that have rivals";
    } else if (!telling.others.empty()) {
        questions += fmt::format(" outside {}", fmt::join(telling.others, ", "));
    }
    if (rule.is_followed())
        return {"It follows the " + rule.kind + " " + rule.name + ": they agree on ", agreement,
                questions + "."};
    const bool close = rule.agreement.value >= 0.9 && rule.agreement.value > rule.accuracy - 1e-9;
    if (std::isnan(rule.agreement.low) || (close && !is_surely_most(rule.agreement)))
        return {"Too few stories show whether it follows a rule."};
    if (close) {
        return {"It agrees with the rule " + rule.name + " just as often as it is right, on ",
                agreement, questions + "."};
    }
    return {"It follows no simple rule closely: it is right on ", share(rule.accuracy),
            questions + ", and agrees with the nearest, " + rule.name + ", on ", agreement, "."};
}

class Shortcuts : public Evaluator {
  public:
    static Options options() { return {}; }
    explicit Shortcuts(const EvaluatorSetup& /*setup*/) {}

    void observe(const Observation& seen) override {
        auto& rules = rules_[seen.split.name];
        for (const auto& [name, answer] : seen.question.baselines) rules[name].add(seen, answer);
        for (const Rule& rule : seen.question.rules) {
            if (rule.kind == RuleKind::rival) {
                rivals_[seen.split.name][rule.name].add(seen, rule.answers[0]);
            } else {
                rules[rule.name].add(seen, chance_of(seen.question, rule, seen.question.answer),
                                     chance_of(seen.question, rule, seen.prediction.choice));
            }
        }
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
        return metrics;
    }

    void explain(const std::vector<Metric>& metrics, const std::vector<Split>& splits,
                 Account& account) const override {
        const std::vector<Split> tests = tests_among(splits);
        const TellingSplits telling(rules_, tests);
        const std::vector<Overall> rules = overall(rules_, telling.splits, "rule"),
                                   rivals = overall(rivals_, telling.splits, "rival");
        if (!rules.empty()) account.say(on_following(rules[0], telling));
        if (!rivals.empty() && rivals[0].is_followed() &&
            (rules.empty() || rivals[0].agreement.value > rules[0].agreement.value)) {
            account.say(on_following(rivals[0], telling));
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
    Rules rules_, rivals_;
};

}  // namespace

TOMNN_EVALUATOR(Shortcuts, "shortcuts",
                "What simple rules and rivals score, and how far the model follows them")
