#include <algorithm>
#include <cmath>
#include <map>

#include "tomnn/findings.hpp"
#include "tomnn/plugin.hpp"
#include "tomnn/questions.hpp"

namespace {

using namespace tomnn;

/// Examples that are tried for each pair that is wanted, since not every one allows a pair.
constexpr std::int64_t tries_per_pair = 8;
constexpr double pass_mark = 0.9;

struct Collected {
    std::vector<Example> examples;      // the two of each pair, one after the other
    std::vector<std::string> clusters;  // of each pair
};

class MinimalPairs : public Evaluator {
  public:
    static Options options() {
        return {Option::integer("pairs", 512, "At most this many pairs of each kind in each split.")
                    .range(1, 1e5)};
    }
    explicit MinimalPairs(const EvaluatorSetup& setup)
        : wanted_(setup.settings.integer("pairs")), random_(setup.seed) {}

    std::vector<Metric> finish(Evaluation& evaluation) override {
        std::vector<Metric> metrics;
        for (const Split& split : evaluation.splits()) {
            for (const std::string& kind : evaluation.task().pair_kinds(split)) {
                score(split, "pair=" + kind, collect(evaluation, split, kind),
                      evaluation.predictor(), metrics);
            }
        }
        if (metrics.empty()) {
            evaluation.warn("minimal_pairs: this task makes no pairs for the evaluated splits");
        }
        return metrics;
    }

    void explain(const std::vector<Metric>& metrics, const std::vector<Split>& /*splits*/,
                 Account& account) const override {
        Plot plot{
            "pairs",    "Minimal pairs", "How often both stories of a pair are answered rightly.",
            Form::rows, "split",         "both right",
            Unit::share};
        const Metric* worst = nullptr;
        for (const Metric& metric : metrics) {
            if (metric.name == "same_answer") continue;
            const bool of_model = metric.name == "both_correct";
            plot.data.push_back({kind_of(metric) + " pairs", of_model ? "model" : "best shortcut",
                                 metric.split, metric});
            if (of_model && (worst == nullptr || metric.estimate.value < worst->estimate.value))
                worst = &metric;
        }
        if (worst == nullptr) return;
        account.draw(plot);
        const bool passes = worst->estimate.value >= pass_mark;
        if (std::isnan(worst->estimate.low) || (passes && !is_surely_most(worst->estimate)))
            return account.say({"Too few stories show whether it passes the pairs."});
        account.say({passes ? "It passes the pairs: at worst, it gets both stories right in "
                            : "It does not pass the pairs: it gets both stories right in ",
                     quantity_of(*worst),
                     " of the " + kind_of(*worst) + " pairs of " + worst->split + "."});
    }

  private:
    static std::string kind_of(const Metric& metric) {
        return metric.slice.substr(metric.slice.find('=') + 1);
    }

    Collected collect(const Evaluation& evaluation, const Split& split,
                      const std::string& kind) const {
        const Task& task = evaluation.task();
        const Permutation order(split.examples, random_.stream(split.name));
        Collected pairs;
        auto& [examples, clusters] = pairs;
        for (std::int64_t rank = 0; rank < std::min(split.examples, wanted_ * tries_per_pair) &&
                                    std::ssize(examples) < 2 * wanted_;
             ++rank) {
            auto pair = task.pair(split, kind, order(rank));
            if (pair && !evaluation.was_trained_on(pair->first) &&
                !evaluation.was_trained_on(pair->second)) {
                clusters.push_back(
                    cluster_of(task, split, order(rank), pair->first, pair->first.questions.at(0)));
                examples.push_back(std::move(pair->first));
                examples.push_back(std::move(pair->second));
            }
        }
        return pairs;
    }

    static void score(const Split& split, const std::string& slice, const Collected& pairs,
                      Predictor& predictor, std::vector<Metric>& metrics) {
        const auto& [examples, clusters] = pairs;
        if (examples.empty()) return;
        const std::vector<Prediction> predictions = predictor.predict(examples);
        Tally both_correct;
        Tally same_answer;
        std::map<std::string, Tally> rules;
        for (std::size_t at = 0; at < examples.size(); at += 2) {
            if (!predictions[at].scorable || !predictions[at + 1].scorable) continue;
            const Question& first = examples[at].questions.at(0);
            const Question& second = examples[at + 1].questions.at(0);
            const std::string& cluster = clusters[at / 2];
            const auto both = [&](const std::string& one, const std::string& other) {
                return one == first.answer && other == second.answer ? 1 : 0;
            };
            const std::string& choice = predictions[at].choice;
            both_correct.add(both(choice, predictions[at + 1].choice), cluster);
            same_answer.add(!choice.empty() && choice == predictions[at + 1].choice ? 1 : 0,
                            cluster);
            for (std::size_t rule = 0; rule < first.baselines.size(); ++rule) {
                rules[first.baselines[rule].first].add(
                    both(first.baselines[rule].second, second.baselines.at(rule).second), cluster);
            }
        }
        if (both_correct.count() == 0) return;
        metrics.push_back({split.name, slice, "both_correct", both_correct.proportion()});
        metrics.push_back({split.name, slice, "same_answer", same_answer.proportion()});
        const auto best = std::ranges::max_element(
            rules, {}, [](const auto& rule) { return rule.second.proportion().value; });
        if (best != rules.end()) {
            metrics.push_back({split.name, slice, "best_shortcut", best->second.proportion()});
        }
    }

    std::int64_t wanted_;
    Random random_;
};

}  // namespace

TOMNN_EVALUATOR(MinimalPairs, "minimal_pairs",
                "Pairs of stories that differ in one respect; both must be right")
