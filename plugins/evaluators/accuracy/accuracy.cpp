#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "beyond_shortcuts.hpp"
#include "rule_numbers.hpp"
#include "tomnn/plugin.hpp"
#include "tomnn/questions.hpp"
#include "verdicts.hpp"

namespace {

using namespace tomnn;

struct Scores {
    Tally among_choices;
    Tally among_vocabulary;
    double chance = 0;

    void add(const Observation& seen, double its_chance) {
        among_choices.add(seen.correct() ? 1 : 0, seen.cluster);
        among_vocabulary.add(seen.prediction.token == seen.question.answer ? 1 : 0, seen.cluster);
        chance += its_chance;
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

/// What some rules score on a set of questions. One that a rule does not answer counts against it.
class RuleScores {
  public:
    struct Cluster {
        std::int64_t questions = 0;
        std::vector<double> credits;  // by the rule's number
    };

    Cluster& add_question(const std::string& name) {
        Cluster& cluster = clusters_[name];
        ++cluster.questions;
        return cluster;
    }
    void credit(const std::string& rule, Cluster& cluster, double worth) {
        const std::size_t number = rules_.of(rule);
        cluster.credits.resize(rules_.names().size());
        cluster.credits[number] += worth;
    }

    std::map<std::string, Estimate> estimates() const {
        std::map<std::string, Estimate> scores;
        for (std::size_t rule = 0; rule < rules_.names().size(); ++rule) {
            Tally tally;
            for (const auto& [name, cluster] : clusters_) {
                double left = rule < cluster.credits.size() ? cluster.credits[rule] : 0;
                for (std::int64_t question = 0; question < cluster.questions; ++question, --left) {
                    tally.add(std::clamp(left, 0.0, 1.0), name);
                }
            }
            scores[rules_.names()[rule]] = tally.proportion();
        }
        return scores;
    }

  private:
    RuleNumbers rules_;
    std::map<std::string, Cluster> clusters_;
};

/// The least of several values lies between the least of their lows and the least of their highs.
Estimate worse_of(const Estimate& one, const Estimate& other) {
    Estimate worse = other.value < one.value ? other : one;
    const bool bounded = !std::isnan(one.low) && !std::isnan(other.low);
    worse.low = bounded ? std::min(one.low, other.low) : std::nan("");
    worse.high = bounded ? std::min(one.high, other.high) : std::nan("");
    return worse;
}

using Estimates = std::map<std::string, Estimate>;

void keep_worse(Estimates& worst, const Estimates& next) {
    for (const auto& [name, estimate] : next) {
        const auto [kept, added] = worst.emplace(name, estimate);
        if (!added) kept->second = worse_of(kept->second, estimate);
    }
}

void report_best(const Estimates& rules, Metric metric, std::vector<Metric>& metrics) {
    if (rules.empty()) return;
    metric.estimate = std::ranges::max_element(rules, {}, [](const auto& rule) {
                          return rule.second.value;
                      })->second;
    metrics.push_back(std::move(metric));
}

/// A split, or its share against one rival.
struct Part {
    Scores model;
    RuleScores shortcuts, rivals;

    void add(const Observation& seen, double chance) {
        model.add(seen, chance);
        RuleScores::Cluster& of_shortcuts = shortcuts.add_question(seen.cluster);
        for (const auto& [rule, answer] : seen.question.baselines)
            shortcuts.credit(rule, of_shortcuts, answer == seen.question.answer ? 1 : 0);
        RuleScores::Cluster* of_rivals = nullptr;
        for (const Rule& rule : seen.question.rules) {
            const double worth = chance_of(seen.question, rule, seen.question.answer);
            if (rule.kind != RuleKind::rival) {
                shortcuts.credit(rule.name, of_shortcuts, worth);
                continue;
            }
            if (of_rivals == nullptr) of_rivals = &rivals.add_question(seen.cluster);
            rivals.credit(rule.name, *of_rivals, worth);
        }
    }
};

/// The rival that the question was picked against.
std::optional<std::string> opponent_of(const Question& question) {
    const auto tag = std::ranges::find(question.tags, against_tag, &Tags::value_type::first);
    if (tag == question.tags.end()) return std::nullopt;
    std::string name = to_string(tag->second);
    const auto is_named = [&](const Rule& rule) {
        return rule.kind == RuleKind::rival && rule.name == name;
    };
    if (std::ranges::none_of(question.rules, is_named)) return std::nullopt;
    return name;
}

/// Rules are held to the same standard as the model: each by its own worst share.
void report_worst_share(const std::string& split, const std::map<std::string, Part>& shares,
                        std::vector<Metric>& metrics) {
    Estimates model, shortcuts, rivals;
    for (const auto& [rival, share] : shares) {
        std::vector<Metric> own;
        share.model.report(split, rival, own);
        for (const Metric& metric : own) keep_worse(model, {{metric.name, metric.estimate}});
        keep_worse(shortcuts, share.shortcuts.estimates());
        keep_worse(rivals, share.rivals.estimates());
    }
    const std::string slice = "worst_share";
    for (const auto& [name, estimate] : model) metrics.push_back({split, slice, name, estimate});
    report_best(shortcuts, {split, slice, "best_shortcut", {}}, metrics);
    report_best(rivals, {split, slice, "best_rival", {}}, metrics);
}

class Accuracy : public Evaluator {
  public:
    static Options options() { return {}; }
    explicit Accuracy(const EvaluatorSetup& /*setup*/) {}

    void observe(const Observation& seen) override {
        PerSplit& split = splits_[seen.split.name];
        const double chance = chance_of(seen.question);
        split.all.add(seen, chance);
        for (const auto& tag : seen.question.tags) split.slices[tag].add(seen, chance);
        for (const Rule& rule : seen.question.rules) {
            if (rule.kind != RuleKind::rival) continue;
            Tally& tally = where_wrong_[seen.split.name][rule.name];
            if (rule.answers[0] != seen.question.answer)
                tally.add(seen.correct() ? 1 : 0, seen.cluster);
        }
        split.beyond_shortcuts.add(seen);
        if (const auto unparsed = seen.prediction.unparsed)
            split.unparsed.add(*unparsed ? 1 : 0, seen.cluster);
        if (const auto rival = opponent_of(seen.question)) {
            split.shares[*rival].add(seen, chance);
            ++split.in_shares;
        }
    }

    std::vector<Metric> finish(Evaluation& evaluation) override {
        std::vector<Metric> metrics;
        for (const Split& split : evaluation.splits()) {
            const auto& [all, slices, shares, in_shares, beyond_shortcuts, unparsed] =
                splits_[split.name];
            all.model.report(split.name, "all", metrics);
            const Estimates shortcuts = all.shortcuts.estimates();
            report_best(shortcuts, {split.name, "all", "best_shortcut", {}}, metrics);
            if (unparsed.count() > 0)
                metrics.push_back({split.name, "all", "unparsed", unparsed.proportion()});
            report_best(all.rivals.estimates(), {split.name, "all", "best_rival", {}}, metrics);
            if (in_shares == all.model.among_choices.count()) {
                report_worst_share(split.name, shares, metrics);
            }
            if (evaluation.task().reads_files()) {
                const double chance =
                    all.model.chance / static_cast<double>(all.model.among_choices.count());
                if (const Estimate left = beyond_shortcuts.accuracy(shortcuts, chance);
                    left.count > 0)
                    metrics.push_back(
                        {split.name, verdicts::beyond_shortcuts_slice, "accuracy", left});
            }
            for (const auto& [tag, slice] : slices) {
                slice.report(split.name, tag.first + "=" + to_string(tag.second), metrics);
            }
        }
        return metrics;
    }

    void explain(const std::vector<Metric>& metrics, const std::vector<Split>& splits,
                 Account& account) const override {
        for (const Sentence& sentence :
             {verdicts::on_shortcuts(metrics, splits), verdicts::beyond_shortcuts(metrics, splits),
              verdicts::on_rivals(where_wrong_, splits)}) {
            if (!sentence.empty()) account.say(sentence);
        }
    }

  private:
    struct PerSplit {
        Part all;
        std::map<Tags::value_type, Scores> slices;
        std::map<std::string, Part> shares;
        std::int64_t in_shares = 0;
        BeyondShortcuts beyond_shortcuts;
        Tally unparsed;
    };
    std::map<std::string, PerSplit> splits_;
    std::map<std::string, verdicts::WhereWrong> where_wrong_;
};

}  // namespace

TOMNN_EVALUATOR(Accuracy, "accuracy",
                "Accuracy per split and tag, beside chance and the best shortcut")
