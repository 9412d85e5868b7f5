#include <fmt/format.h>

#include <cmath>
#include <set>

#include "engine/contract.hpp"
#include "host/blame.hpp"

namespace tomnn::engine {
namespace {

class Parity : public Task {
  public:
    std::vector<Split> splits() const override { return {{"test", Role::test, 60, 1, "group"}}; }
    Lexicon lexicon() const override { return {{"x", "even", "odd", "count"}}; }
    Example example(const Split& /*split*/, std::int64_t index) const override {
        std::string context;
        for (std::int64_t count = 0; count < index; ++count) context += "x ";
        return {context,
                {{"count",
                  index % 2 == 0 ? "even" : "odd",
                  {"even", "odd"},
                  {{"group", index % 6}},
                  {{"always_even", "even"}}}}};
    }
};

/// Shows an evaluator a small task, with a model that guesses or one that gives only NaN.
class Rehearsal : public Evaluation, public Predictor {
  public:
    explicit Rehearsal(bool broken_model) : broken_model_(broken_model) {}

    std::vector<Metric> run(const host::Component& plugin) {
        return host::blaming(plugin.plugin->label, "evaluating", [&] {
            const auto evaluator = plugin.plugin->factories->evaluator({plugin.settings, 7});
            for (std::int64_t index = 0; index < splits_[0].examples; ++index) {
                const Example example = task_.example(splits_[0], index);
                evaluator->observe({splits_[0], example, example.questions[0],
                                    predict({&example, 1})[0], std::to_string(index % 6)});
            }
            return evaluator->finish(*this);
        });
    }

    const Task& task() const override { return task_; }
    const std::vector<Split>& splits() const override { return splits_; }
    Predictor& predictor() override { return *this; }
    void save(const std::string& /*file_name*/, std::string_view /*bytes*/) override {}
    void warn(const std::string& /*message*/) override {}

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

  private:
    Parity task_;
    std::vector<Split> splits_ = task_.splits();
    bool broken_model_;
};

std::string name_of(const Metric& metric) {
    return fmt::format("{}/{}/{}", metric.split, metric.slice, metric.name);
}

void well_formed(const host::Component& plugin) {
    std::set<std::string> names;
    for (const Metric& metric : Rehearsal(false).run(plugin)) {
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

void deterministic(const host::Component& plugin) {
    const auto spelled = [&] {
        std::string text;
        for (const Metric& metric : Rehearsal(false).run(plugin)) {
            text += fmt::format("{} {} {}\n", name_of(metric), metric.estimate.value,
                                metric.estimate.count);
        }
        return text;
    };
    const std::string first = spelled();
    require(first == spelled(), "it is not deterministic: the same answers gave different metrics");
}

}  // namespace

std::vector<Clause> evaluator_contract(const host::Component& plugin) {
    return {{"metrics are named, finite and within their intervals", [&] { well_formed(plugin); }},
            {"metrics are deterministic", [&] { deterministic(plugin); }},
            {"it survives a model that gives NaN", [&] { Rehearsal(true).run(plugin); }}};
}

}  // namespace tomnn::engine
