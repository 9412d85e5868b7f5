// What changes when one head of attention gives only zeros.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "tomnn/findings.hpp"
#include "tomnn/inside.hpp"
#include "tomnn/plugin.hpp"
#include "tomnn/questions.hpp"

namespace {

using namespace tomnn;

std::vector<Edit> removals_in(const Recording& recording) {
    std::vector<Edit> edits;
    for (const Activation& heads : recording.activations) {
        if (heads.site.tap != heads_tap) continue;
        for (std::int64_t head = 0; head < heads.shape[1]; ++head)
            edits.push_back({.site = heads.site, .part = head});
    }
    return edits;
}

/// The questions that `evaluation.questions` would take, at that size.
struct Sample {
    Sample(const Evaluation& evaluation, const Split& split, std::int64_t questions) {
        const Task& task = evaluation.task();
        const std::int64_t count =
            std::clamp<std::int64_t>(questions / split.questions_per_example, 1, split.examples);
        const auto index_at = sample_of(task, split, count);
        examples.reserve(count);  // the trials point into it
        for (std::int64_t rank = 0; rank < count; ++rank) {
            const Example& example =
                examples.emplace_back(evaluation.scored_example(split, index_at(rank)));
            for (std::int64_t number = 0;
                 number < std::min(questions, std::ssize(example.questions)); ++number) {
                trials.push_back({&example, static_cast<std::size_t>(number)});
                clusters.push_back(
                    cluster_of(task, split, index_at(rank), example, example.questions[number]));
            }
        }
    }

    std::vector<Example> examples;
    std::vector<Trial> trials;
    std::vector<std::string> clusters;
};

class HeadRemoval : public Evaluator {
  public:
    static Options options() {
        return {Option::integer("questions", 256, "How many questions of each test split to ask.")
                    .range(1, 1e6)};
    }
    explicit HeadRemoval(const EvaluatorSetup& setup)
        : questions_(setup.settings.integer("questions")) {}

    std::vector<Metric> finish(Evaluation& evaluation) override {
        if (!require_open_model(evaluation, "head_removal")) return {};
        Predictor& model = evaluation.predictor();
        std::vector<Metric> metrics;
        for (const Split& split : tests_among(evaluation.splits())) {
            Sample sample(evaluation, split, questions_);
            if (sample.trials.empty()) continue;
            const std::vector<Prediction> whole = model.predict_with(sample.trials);
            for (const Edit& removal : removals_in(model.record(*sample.trials[0].example, 0))) {
                for (Trial& trial : sample.trials) trial.edits = {removal};
                compare(split, removal, sample, whole, model.predict_with(sample.trials), metrics);
            }
        }
        if (metrics.empty()) evaluation.warn("head_removal: this model has no attention");
        return metrics;
    }

    void explain(const std::vector<Metric>& metrics, const std::vector<Split>& /*splits*/,
                 Account& account) const override {
        account.set_unit("accuracy_without", Unit::share);
        account.set_unit("accuracy_change", Unit::difference);
        account.set_unit("answers_changed", Unit::share);
        Plot plot{"head_removal",
                  "Removing each head",
                  "How many answers change when that head gives only zeros.",
                  Form::rows,
                  "head",
                  "answers changed",
                  Unit::share};
        std::map<std::string, Tally> changed;
        for (const Metric& metric : metrics) {
            if (metric.name != "answers_changed") continue;
            plot.data.push_back({"", metric.split, names_.at(metric.slice), metric});
            changed[metric.slice].add(metric.estimate.value, "");
        }
        if (changed.empty()) return;
        account.draw(plot);
        std::vector<std::pair<double, std::string>> ranking;
        ranking.reserve(changed.size());
        for (const auto& [slice, tally] : changed)
            ranking.emplace_back(tally.mean().value, names_.at(slice));
        std::ranges::stable_sort(ranking, std::greater(),
                                 [](const auto& head) { return head.first; });
        if (ranking[0].first == 0) return account.say({"Removing any one head changes no answer."});
        Sentence sentence{"Removing " + ranking[0].second + " changes ", share(ranking[0].first),
                          " of the answers"};
        if (ranking.size() > 1)
            sentence.insert(sentence.end(),
                            {", and any other head at most ", share(ranking[1].first)});
        sentence.emplace_back(".");
        account.say(sentence);
    }

  private:
    void compare(const Split& split, const Edit& removal, const Sample& sample,
                 const std::vector<Prediction>& whole, const std::vector<Prediction>& without,
                 std::vector<Metric>& metrics) {
        Tally accuracy, change, changed;
        for (std::size_t at = 0; at < whole.size(); ++at) {
            const std::string& answer =
                sample.trials[at].example->questions[sample.trials[at].question].answer;
            const double right = without[at].choice == answer ? 1 : 0;
            accuracy.add(right, sample.clusters[at]);
            change.add(right - (whole[at].choice == answer ? 1 : 0), sample.clusters[at]);
            changed.add(without[at].choice != whole[at].choice ? 1 : 0, sample.clusters[at]);
        }
        const std::string slice =
            fmt::format("layer={}/head={}", removal.site.layer_name(), removal.part);
        names_[slice] = fmt::format("head {} of layer {}", removal.part, removal.site.layer_name());
        metrics.push_back({split.name, slice, "accuracy_without", accuracy.proportion()});
        metrics.push_back({split.name, slice, "accuracy_change", change.difference()});
        metrics.push_back({split.name, slice, "answers_changed", changed.proportion()});
    }

    std::int64_t questions_;
    std::map<std::string, std::string> names_;  // by slice
};

}  // namespace

TOMNN_EVALUATOR(HeadRemoval, "head_removal", "What changes when each head of attention is removed")
