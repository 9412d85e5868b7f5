#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "check/contract.hpp"
#include "store/results.hpp"
#include "system/plugin_call.hpp"
#include "tomnn/inside.hpp"

namespace tomnn::host {
namespace {

/// Has all that an evaluator could ask a task for, so that each of them has something to report.
class Parity : public Task {
  public:
    std::vector<Split> splits() const override {
        return {{"test", Role::test, 60, 1, "group"}, {"validation", Role::validation, 60}};
    }
    Lexicon lexicon() const override { return {{"x", "even", "odd", "count"}}; }
    Example example(const Split& /*split*/, std::int64_t index) const override {
        std::string context;
        for (std::int64_t count = 0; count < index; ++count) context += "x ";
        return {
            context,
            {{"count",
              index % 2 == 0 ? "even" : "odd",
              {"even", "odd"},
              {{"group", index % 6}},
              {{"always_even", "even"}},
              {{"any", {}}, {"by_threes", {index % 3 == 0 ? "even" : "odd"}, RuleKind::rival}}}}};
    }

    std::vector<std::string> pair_kinds(const Split& /*split*/) const override {
        return {"one_more"};
    }
    std::optional<Pair> pair(const Split& split, const std::string& /*kind*/,
                             std::int64_t index) const override {
        return Pair{example(split, index), example(split, index + 1)};
    }
    std::vector<ProbeLabel> probe_labels(const Split& /*split*/,
                                         std::int64_t index) const override {
        return {{"parity", "count", "count", index % 2}};
    }
};

/// Shows an evaluator a small task, with a model that guesses or one that gives only NaN.
class MockEvaluation : public Evaluation, public Predictor {
  public:
    explicit MockEvaluation(bool broken_model) : broken_model_(broken_model) {}

    std::vector<Metric> run(const Component& plugin) {
        return call_plugin(plugin.plugin->label, "evaluating", [&] {
            const auto evaluator = plugin.plugin->factories->evaluator({plugin.settings, 7});
            for (std::int64_t index = 0; index < splits_[0].examples; ++index) {
                const Example example = task_.example(splits_[0], index);
                evaluator->observe({splits_[0], example, example.questions[0],
                                    predict({&example, 1})[0], std::to_string(index % 6)});
            }
            std::vector<Metric> metrics = evaluator->finish(*this);
            Explanation explanation;
            evaluator->explain(metrics, splits_, explanation);
            return metrics;
        });
    }

    const Task& task() const override { return task_; }
    const std::vector<Split>& splits() const override { return splits_; }
    Predictor& predictor() override { return *this; }
    void save(const std::string& /*file_name*/, std::string_view /*bytes*/) override {
        saved = true;
    }
    void warn(const std::string& message) override { warning = message; }

    std::vector<Prediction> predict(std::span<const Example> examples) override {
        std::vector<Prediction> predictions;
        for (const Example& example : examples) {
            for (const Question& question : example.questions) {
                const std::size_t count = question.choices.size();
                Prediction& guess = predictions.emplace_back(Prediction{
                    std::vector(count,
                                broken_model_ ? std::nan("") : 0.25 / static_cast<double>(count)),
                    "", ""});
                if (broken_model_ || count == 0) continue;
                const std::size_t pick = example.context.size() % 3 % count;
                guess.probabilities[pick] += 0.5;
                guess.choice = guess.token = question.choices[pick];
            }
        }
        return predictions;
    }

    HiddenStates hidden_states(std::span<const Example> examples, bool untrained) override {
        HiddenStates states{4, {{}, {}}};
        for (const Example& example : examples) {
            Random random = Random(untrained ? 1 : 0).stream(example.context);
            const std::size_t size = states.width * example.questions.size();
            for (std::vector<float>& layer : states.layers) {
                std::generate_n(std::back_inserter(layer), size, [&] {
                    return broken_model_ ? std::nanf("") : static_cast<float>(random.normal());
                });
            }
        }
        return states;
    }

    bool is_open() const override { return true; }

    /// Of one layer with one head, on two tokens.
    Recording record(const Example& example, std::size_t question) override {
        const float half = broken_model_ ? std::nanf("") : 0.5F;
        return {{std::to_string(example.context.size()), example.questions.at(question).prompt},
                {{{std::string(residual_tap), 0}, {2, 1}, {half, half}},
                 {{std::string(attention_tap), 0}, {1, 2, 2}, {1, 0, half, half}},
                 {{std::string(heads_tap), 0}, {2, 1, 1}, {half, half}},
                 {{std::string(residual_tap), 1}, {2, 1}, {half, half}}}};
    }

    std::vector<Prediction> predict_with(std::span<const Trial> trials) override {
        std::vector<Example> examples;
        for (const Trial& trial : trials) {
            examples.push_back({trial.example->context + std::string(trial.edits.size(), ' '),
                                {trial.example->questions.at(trial.question)}});
        }
        return predict(examples);
    }

    bool saved = false;
    std::string warning;

  private:
    Parity task_;
    std::vector<Split> splits_{task_.splits()[0]};
    bool broken_model_;
};

std::string name_of(const Metric& metric) {
    return fmt::format("{}/{}/{}", metric.split, metric.slice, metric.name);
}

void well_formed(const Component& plugin) {
    MockEvaluation mock(false);
    const std::vector<Metric> metrics = mock.run(plugin);
    require(!metrics.empty() || mock.saved,
            fmt::format("it reported no metric and saved no file, so there is nothing to check{}{}",
                        mock.warning.empty() ? "" : "; it said: ", mock.warning));
    std::set<std::string> names;
    for (const Metric& metric : metrics) {
        const Estimate& estimate = metric.estimate;
        require(!metric.split.empty() && !metric.slice.empty() && !metric.name.empty(),
                name_of(metric) + " lacks a split, a slice or a name");
        require(names.insert(name_of(metric)).second, name_of(metric) + " is reported twice");
        require(estimate.count == 0 || std::isfinite(estimate.value),
                name_of(metric) + " is not finite");
        require(!(estimate.low > estimate.value) && !(estimate.high < estimate.value),
                name_of(metric) + " lies outside its own interval");
    }
}

void deterministic(const Component& plugin) {
    const auto spelled = [&] {
        std::string text;
        for (const Metric& metric : MockEvaluation(false).run(plugin)) {
            text += fmt::format("{} {} {}\n", name_of(metric), metric.estimate.value,
                                metric.estimate.count);
        }
        return text;
    };
    const std::string first = spelled();
    require(first == spelled(), "it is not deterministic: the same answers gave different metrics");
}

}  // namespace

std::vector<Clause> evaluator_contract(const Component& plugin) {
    return {{"metrics are named, finite and within their intervals", [&] { well_formed(plugin); }},
            {"metrics are deterministic", [&] { deterministic(plugin); }},
            {"it survives a model that gives NaN", [&] { MockEvaluation(true).run(plugin); }}};
}

}  // namespace tomnn::host
