#include "run/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "eval/predictor.hpp"
#include "eval/scoring.hpp"
#include "model/device.hpp"
#include "model/hardware.hpp"
#include "model/tensor_file.hpp"
#include "run/writer.hpp"
#include "store/repair.hpp"
#include "store/status.hpp"
#include "system/gpus.hpp"
#include "system/signals.hpp"
#include "train/trainer.hpp"

namespace tomnn::host {
namespace {

Network build_model(const RunInputs& inputs, c10::Device device) {
    return {inputs.spec, inputs.words->size, device};
}

/// A remark starts with its key, and the first on each key is kept.
void pass_on_remarks(const Network& network, RunInputs& inputs, const Listener& listener) {
    std::vector<std::string> remarks = inputs.remarks;
    for (const std::string& remark : network.remarks()) {
        const std::string key = remark.substr(0, remark.find(' ') + 1);
        if (std::ranges::none_of(remarks,
                                 [&](const std::string& made) { return made.starts_with(key); }))
            remarks.push_back(remark);
    }
    for (const std::string& remark : remarks) inputs.warn(remark, listener);
}

Machinery machinery_of(Resources resources, int ranks, c10::Device device) {
    return {resources.threads, ranks,
            device.str(),      libtorch_version(),
            kernels_in_use(),  device.is_cuda() ? gpus().at(device.index()).name : ""};
}

NetworkPredictor predictor_for(const Network& network, const RunInputs& inputs) {
    NetworkPredictor predictor(network, inputs.words->vocabulary, pass_limits(inputs.spec),
                               inputs.words->coverage.unoffered,
                               [&] { return build_model(inputs, network.device()); });
    predictor.make_room(inputs.room);
    return predictor;
}

/// Rank 0 looks, and every rank gets its answer.
bool is_trained(const RunFolder& folder, Collective& job) {
    std::string answer =
        job.rank() == 0 && weights_are_whole(folder) && training_figures(folder) ? "yes" : "no";
    job.broadcast(answer, 0);
    return answer == "yes";
}

TrainingFigures train_model(const Network& network, RunInputs& inputs, const RunFolder& folder,
                            Collective& job, const Listener& listener) {
    if (inputs.start) inputs.start->copy_weights(inputs.spec, network, listener);
    const auto look = [&](std::int64_t step) {
        NetworkPredictor predictor = predictor_for(network, inputs);
        return measure(inputs.filter_after(step), predictor);
    };
    const StoredVocabulary& words = *inputs.words;
    const TrainingState state =
        train({inputs.spec, inputs.data, words.vocabulary, network, job, inputs.steps_to_train,
               words.coverage.unoffered, words.earlier_steps, look},
              folder, listener);
    if (job.rank() == 0) save_tensors(folder.weights(), network.state());
    TrainingFigures figures{state.step, std::nullopt, state.precision};
    if (state.validation_accuracy >= 0) figures.validation_accuracy = state.validation_accuracy;
    return figures;
}

/// For a run that has its weights and has lost its results.
TrainingFigures restore_own(const Network& network, const RunWriter& writer,
                            const Listener& listener) {
    listener.note(
        fmt::format("it is trained and has no results.json, so it is only scored, on {} in fp32",
                    name_of(network.device())));
    load_weights(writer.folder().weights(), network.state(), listener);
    TrainingFigures figures = *training_figures(writer.folder());
    writer.rewrite_log(figures.steps);
    return figures;
}

std::vector<Finding> training_metrics(const RunInputs& inputs, const TrainingFigures& figures,
                                      const RunFolder& folder) {
    if (!figures.validation_accuracy) return {};
    const double mastery = inputs.spec.evaluation.mastery;
    std::optional<double> steps = mastered_at(stored_curve(folder, figures.steps), mastery);
    if (figures.steps == 0 && *figures.validation_accuracy >= mastery) steps = 0;
    return {{training_evaluator,
             {"validation",
              "all",
              "validation_accuracy",
              {*figures.validation_accuracy, inputs.validation_questions}}},
            {training_evaluator,
             {"validation", "all", "steps_to_mastery", {steps.value_or(std::nan("")), 1}}}};
}

Results evaluate(const Network& network, const RunInputs& inputs, const TrainingFigures& figures,
                 const RunFolder& folder, const Listener& listener) {
    NetworkPredictor predictor = predictor_for(network, inputs);
    Results results = score(*inputs.scope, predictor, folder, listener);
    if (const auto warning = precision_warning(inputs.spec.train, figures.precision))
        results.warnings.push_back(*warning);
    for (const auto& [name, weight] : network.trainable()) results.parameters += weight.numel();
    results.training = figures;
    results.earlier_steps = inputs.words->earlier_steps;
    std::ranges::move(training_metrics(inputs, figures, folder),
                      std::back_inserter(results.metrics));
    return results;
}

/// `listener`, which also tells `tomnn status` of the progress.
Listener with_presence(Listener listener, Presence& presence) {
    listener.progress = [&presence, tell = listener.progress](const Progress& progress) {
        presence.tell(progress);
        tell(progress);
    };
    return listener;
}

/// A rank other than 0 trains, and writes nothing.
void help_train(const RunSpec& spec, const RunFolder& folder, Resources resources,
                Collective& job) {
    const auto inputs = prepare_training(spec, folder, /*scores=*/false, {});
    const Network network = build_model(*inputs, device_for(spec.train, resources.slot));
    if (!is_trained(folder, job)) train_model(network, *inputs, folder, job, {});
}

}  // namespace

void train_run(const RunSpec& spec, const RunFolder& folder, Resources resources, Collective& job,
               const Listener& listener) {
    use_threads(resources.threads);
    if (job.rank() != 0) return help_train(spec, folder, resources, job);
    std::optional<StopAtOnce> nothing_to_save;
    if (job.size() == 1) nothing_to_save.emplace();  // ranks must stop together, in training
    Presence presence(folder);

    const auto inputs = prepare_training(spec, folder, /*scores=*/true, listener);
    const c10::Device device = device_for(spec.train, resources.slot);
    RunWriter writer(folder, *inputs, machinery_of(resources, job.size(), device));
    inputs->words->save(folder);

    const Network network = build_model(*inputs, device);
    pass_on_remarks(network, *inputs, listener);

    nothing_to_save.reset();
    const TrainingFigures figures =
        is_trained(folder, job)
            ? restore_own(network, writer, listener)
            : train_model(network, *inputs, folder, job, with_presence(listener, presence));
    presence.end_training();
    nothing_to_save.emplace();
    writer.provenance().stage_ended("training");
    writer.provenance().add("training_peak_bytes", peak_memory(device));

    inputs->choose_questions(figures.steps, listener);
    inputs->leakage->save(folder);
    Results results = evaluate(network, *inputs, figures, folder, listener);
    if (spec.evaluation.every > 0)
        writer.rewrite_log(figures.steps, HistoryPoint{figures.steps, results.metrics});
    writer.finish(std::move(results));
}

RunFolder evaluate_run(const SavedModel& saved, const RunSpec& spec,
                       const std::function<RunFolder()>& admit, Resources resources,
                       const Listener& listener) {
    const StopAtOnce nothing_to_save;
    use_threads(resources.threads);
    const auto inputs = prepare_evaluation(spec, saved, listener);
    const Network network = build_model(*inputs, device_for(spec.train, resources.slot));
    load_weights(saved.file, network.state(), listener);
    const TrainingFigures figures = saved.figures();

    RunWriter writer(admit(), *inputs, machinery_of(resources, 1, network.device()));
    listener.note(fmt::format("scoring on {} in fp32", name_of(network.device())));
    write_file(writer.folder().curve(), lines_of(stored_curve(saved.run, figures.steps)));
    writer.finish(evaluate(network, *inputs, figures, writer.folder(), listener));
    return writer.folder();
}

}  // namespace tomnn::host
