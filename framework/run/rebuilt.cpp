#include "run/services.hpp"

#include <fmt/format.h>

#include <cmath>
#include <fstream>

#include "data/warnings.hpp"
#include "eval/predictor.hpp"
#include "model/restored_run.hpp"
#include "store/repair.hpp"
#include "tomnn/questions.hpp"

namespace tomnn::host {
namespace {

[[noreturn]] void refuse_rebuilt(const Component& part, const RunFolder& run,
                                 std::string_view difference) {
    throw InputError(fmt::format(
        "{} has changed since it made {}: {}. Choose another folder with --out, or build the "
        "earlier source for this tomnn",
        part.plugin->label, run.path.string(), difference));
}

bool has_own_task(const RunSpec& spec) {
    return std::ranges::any_of(spec.task.leaves(),
                               [](const Component& task) { return !task.plugin->build.empty(); });
}

/// Those of the split's first stored predictions whose questions the task still gives.
struct Replay {
    Replay(const RunFolder& run, const RunSpec& spec, const Dataset& data, const Split& split) {
        constexpr std::size_t most = 32;
        std::ifstream file(run.predictions(split.name));
        for (std::string line; examples.size() < most && std::getline(file, line);) {
            const Json stored = Json::parse(line, nullptr, false);
            if (!stored.is_object()) return;  // repair deals with that
            const std::int64_t number = stored.value("index", std::int64_t{0});
            const std::int64_t index = number / split.stride();
            Example example =
                data.example(split, std::clamp<std::int64_t>(index, 0, split.examples - 1));
            Question question = example.questions.at(number % split.stride());
            if (stored.value("id", "") != question_id(example, question) ||
                stored.value("answer", "") != question.answer) {
                if (!has_own_task(spec)) return;
                refuse_rebuilt(spec.task, run,
                               fmt::format("the questions of {} differ", split.name));
            }
            question.choices = stored.value("choices", question.choices);
            examples.push_back({std::move(example.context), {std::move(question)}});
            probabilities.push_back(stored.value("probabilities", Json::array()));
        }
    }

    bool agrees_with(const std::vector<Prediction>& predictions) const {
        constexpr double rounding = 2e-3;
        for (std::size_t row = 0; row < predictions.size(); ++row) {
            const std::vector<double>& now = predictions[row].probabilities;
            for (std::size_t at = 0; at < std::min(now.size(), probabilities[row].size()); ++at) {
                const Json& then = probabilities[row][at];
                if (then.is_number() && !(std::abs(then.get<double>() - now[at]) < rounding))
                    return false;
            }
        }
        return true;
    }

    std::vector<Example> examples;
    std::vector<Json> probabilities;
};

}  // namespace

void require_same_behaviour(const RunFolder& run, const RunSpec& spec) {
    const Dataset data(spec);
    const Json digest = read_json_or_empty(run.vocabulary()).value("training_digest", Json());
    if (has_own_task(spec) && digest.is_string() && digest != training_digest(data))
        refuse_rebuilt(spec.task, run, "its training data differs");
    if (!run.finished()) return;
    std::optional<RestoredRun> model;
    if (!spec.model.plugin->build.empty() && weights_are_whole(run) && fs::exists(run.vocabulary()))
        model.emplace(CheckpointRef(run.path), spec, at::kCPU, Listener());
    for (const Split& split : data.splits()) {
        const Replay replay(run, spec, data, split);
        if (!model) continue;
        ModelPredictor predictor(model->network, model->vocab.vocabulary, pass_limits(spec));
        if (!replay.agrees_with(predictor.predict(replay.examples)))
            refuse_rebuilt(spec.model, run, "it gives other probabilities with the same weights");
    }
}

}  // namespace tomnn::host
