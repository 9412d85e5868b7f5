#include <ATen/ATen.h>

#include <boost/algorithm/hex.hpp>
#include <cmath>

#include "data/dataset.hpp"
#include "python/kinds.hpp"

namespace tomnn::python {
namespace {

/// With the context that the model reads for it.
Json json_of(const Example& example, const Question& question) {
    Json baselines = Json::object(), rivals = Json::object();
    for (const auto& [name, answer] : question.baselines) baselines[name] = answer;
    for (const Rule& rule : question.rules) {
        if (rule.answers.size() == 1)
            (rule.kind == RuleKind::rival ? rivals : baselines)[rule.name] = rule.answers[0];
    }
    return Json::array({context_for(question, example.context),
                        {{"prompt", question.prompt},
                         {"answer", question.answer},
                         {"choices", question.choices},
                         {"tags", host::json_of(question.tags)},
                         {"baselines", baselines},
                         {"rivals", rivals}}});
}

Json json_of(const Prediction& prediction) {
    return {{"choice", prediction.choice},
            {"probabilities", prediction.probabilities},
            {"token", prediction.token}};
}

double number_or_nan(const Json& number) {
    return number.is_null() ? std::nan("") : number.get<double>();
}

Json questions_of(const Evaluation& evaluation, const std::string& name, std::int64_t questions) {
    const auto split = std::ranges::find(evaluation.splits(), name, &Split::name);
    const std::int64_t count = host::examples_for(*split, questions);
    const auto index_at = sample_of(evaluation.task(), *split, count);
    Json all = Json::array();
    for (std::int64_t rank = 0; rank < count; ++rank) {
        const Example example = evaluation.scored_example(*split, index_at(rank));
        for (const Question& question : example.questions)
            all.push_back(json_of(example, question));
    }
    return all;
}

/// Carries out a method of tomnn.Evaluation.
Reply help(Evaluation& evaluation, const std::string& question, const Json& about) {
    if (question == "examples") return {questions_of(evaluation, about[0], about[1])};
    if (question == "warn") evaluation.warn(about);
    if (question == "save")
        evaluation.save(about[0], boost::algorithm::unhex(about[1].get<std::string>()));
    if (question == "warn" || question == "save") return {};

    std::vector<Example> examples;
    for (const Json& written : about[0]) examples.push_back(example_from(written));
    Reply reply{Json::array()};
    if (question == "predict") {
        for (const Prediction& prediction : evaluation.predictor().predict(examples))
            reply.value.push_back(json_of(prediction));
        return reply;
    }
    const HiddenStates states = evaluation.predictor().hidden_states(examples, about[1]);
    for (const std::vector<float>& layer : states.layers)
        reply.tensors.push_back(at::tensor(layer).view({-1, states.width}));
    return reply;
}

class PythonEvaluator : public Evaluator {
  public:
    PythonEvaluator(const std::string& reference, const EvaluatorSetup& setup)
        : object_(reference, setup.settings, {{"seed", setup.seed}}) {}

    void observe(const Observation& seen) override {
        const Json values =
            object_
                .call("observe", {{"split", seen.split.name},
                                  {"question", json_of(seen.example, seen.question)},
                                  {"prediction", json_of(seen.prediction)}})
                .value;
        for (const auto& [name, number] : values.items()) {
            Mean& mean = means_[{seen.split.name, name}];
            const double value = number_or_nan(number);
            mean.tally.add(value, seen.cluster);
            mean.is_share = mean.is_share && value >= 0 && value <= 1;
        }
    }

    std::vector<Metric> finish(Evaluation& evaluation) override {
        std::vector<Metric> metrics;
        std::vector<std::string> names;
        for (const Split& split : evaluation.splits()) {
            names.push_back(split.name);
            for (const auto& [place, mean] : means_) {
                if (place.first != split.name) continue;
                metrics.push_back({split.name, "all", place.second,
                                   mean.is_share ? mean.tally.proportion() : mean.tally.mean()});
            }
        }
        const Json own = object_
                             .call("finish", {{"splits", names}}, {},
                                   std::bind_front(help, std::ref(evaluation)))
                             .value;
        for (const Json& metric : own) {
            metrics.push_back({metric.at("split"),
                               metric.at("slice"),
                               metric.at("name"),
                               {number_or_nan(metric.at("value")), metric.at("count")}});
        }
        return metrics;
    }

  private:
    struct Mean {
        Tally tally;
        bool is_share = true;
    };
    Object object_;
    std::map<std::pair<std::string, std::string>, Mean> means_;  // by split and name
};

}  // namespace

std::unique_ptr<Evaluator> make_evaluator(const std::string& reference,
                                          const EvaluatorSetup& setup) {
    return std::make_unique<PythonEvaluator>(reference, setup);
}

}  // namespace tomnn::python
