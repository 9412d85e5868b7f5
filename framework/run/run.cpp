#include "run/run.hpp"

#include <ATen/cpu/Utils.h>
#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>

#include "eval/predictor.hpp"
#include "eval/scoring.hpp"
#include "model/device.hpp"
#include "model/hardware.hpp"
#include "model/tensor_file.hpp"
#include "run/budget.hpp"
#include "run/sizing.hpp"
#include "run/writer.hpp"
#include "store/repair.hpp"
#include "store/status.hpp"
#include "system/gpus.hpp"
#include "system/signals.hpp"
#include "train/trainer.hpp"

namespace tomnn::host {
namespace {

LoadedModel build_model(const RunInputs& inputs, c10::Device device) {
    return {inputs.spec, inputs.vocab->size, device};
}

/// A remark starts with its key, and the first on each key is kept.
void pass_on_remarks(const LoadedModel& model, RunInputs& inputs, const Listener& listener) {
    std::vector<std::string> remarks = inputs.plan.remarks;
    for (const std::string& remark : model.remarks()) {
        const std::string key = remark.substr(0, remark.find(' ') + 1);
        if (std::ranges::none_of(remarks,
                                 [&](const std::string& made) { return made.starts_with(key); }))
            remarks.push_back(remark);
    }
    for (const std::string& remark : remarks) inputs.warn(remark, listener);
}

HardwareInfo hardware_of(Resources resources, int ranks, c10::Device device) {
    return {.threads = resources.threads,
            .ranks = ranks,
            .device = device.str(),
            .libtorch = libtorch_version(),
            .kernels = kernels_in_use(),
            .processor = at::cpu::get_cpu_capabilities().at("cpu_name").toStringRef(),
            .gpu = device.is_cuda() ? gpus().at(device.index()).name : ""};
}

ModelPredictor predictor_for(const LoadedModel& model, const RunInputs& inputs) {
    ModelPredictor predictor(model, inputs.vocab->vocabulary, pass_limits(inputs.spec),
                             inputs.vocab->coverage.unoffered,
                             [&] { return build_model(inputs, model.device()); });
    predictor.make_room(inputs.room);
    return predictor;
}

/// Rank 0 looks, and every rank gets its answer.
bool is_trained(const RunFolder& folder, ProcessGroup& group) {
    std::string answer =
        group.rank() == 0 && weights_are_whole(folder) && train_stats(folder) ? "yes" : "no";
    group.broadcast(answer, 0);
    return answer == "yes";
}

TrainStats train_model(const LoadedModel& model, RunInputs& inputs, const RunFolder& folder,
                       ProcessGroup& group, const Listener& listener, Goal goal) {
    if (inputs.start) inputs.start->copy_weights(inputs.spec, model, listener);
    const auto evaluate = [&](std::int64_t step) {
        ModelPredictor predictor = predictor_for(model, inputs);
        return measure(inputs.filter_after(step), predictor);
    };
    const StoredVocabulary& vocab = *inputs.vocab;
    const TrainingState state =
        train({inputs.spec, inputs.data, vocab.vocabulary, model, group, inputs.plan.steps,
               vocab.coverage.unoffered, vocab.earlier_steps, evaluate, goal.pause_at},
              folder, listener);
    if (group.rank() == 0) save_tensors(folder.weights(), model.state());
    TrainStats stats{state.step, std::nullopt, state.precision};
    if (state.validation_accuracy >= 0) stats.validation_accuracy = state.validation_accuracy;
    return stats;
}

/// For a run that has its weights and has lost its results.
TrainStats restore_own(const LoadedModel& model, const RunWriter& writer,
                       const Listener& listener) {
    listener.note(
        fmt::format("it is trained and has no results.json, so it is only scored, on {} in fp32",
                    name_of(model.device())));
    load_weights(writer.folder().weights(), model.state(), listener);
    TrainStats stats = *train_stats(writer.folder());
    writer.rewrite_log(stats.steps);
    return stats;
}

std::vector<MetricRow> training_metrics(const RunInputs& inputs, const TrainStats& stats,
                                        const RunFolder& folder) {
    if (!stats.validation_accuracy) return {};
    const double mastery = inputs.spec.evaluation.mastery;
    const Curve curve = stored_curve(folder, stats.steps);
    std::optional<double> steps = mastered_at(curve, mastery);
    if (stats.steps == 0 && *stats.validation_accuracy >= mastery) steps = 0;
    std::vector<MetricRow> rows{
        {training_evaluator,
         {"validation",
          "all",
          "validation_accuracy",
          {*stats.validation_accuracy, inputs.validation_questions}}},
        {training_evaluator,
         {"validation", "all", "steps_to_mastery", {steps.value_or(std::nan("")), 1}}}};
    for (const auto& [split, accuracy] :
         curve.empty() ? CurvePoint().by_split : curve.back().by_split)
        rows.push_back({training_evaluator, {split, "all", "validation_accuracy", {accuracy}}});
    return rows;
}

/// A trial has no `eval_set`, and gets the metrics of its training alone.
Results evaluate(const LoadedModel& model, const RunInputs& inputs, const TrainStats& stats,
                 const RunFolder& folder, const Listener& listener) {
    ModelPredictor predictor = predictor_for(model, inputs);
    Results results =
        inputs.eval_set ? score(*inputs.eval_set, predictor, folder, listener) : Results();
    if (const auto warning = precision_warning(inputs.spec.train, stats.precision))
        results.warnings.push_back(*warning);
    for (const auto& [name, weight] : model.trainable()) results.parameters += weight.numel();
    results.training = stats;
    results.earlier_steps = inputs.vocab->earlier_steps;
    std::ranges::move(training_metrics(inputs, stats, folder), std::back_inserter(results.metrics));
    return results;
}

/// `listener`, which also tells `tomnn status` of the progress.
Listener with_heartbeat(Listener listener, Heartbeat& heartbeat) {
    listener.progress = [&heartbeat, tell = listener.progress](const Progress& progress) {
        heartbeat.report_progress(progress);
        tell(progress);
    };
    return listener;
}

/// A rank other than 0 trains, and writes nothing.
void help_train(const RunSpec& spec, const RunFolder& folder, Resources resources,
                ProcessGroup& group, Goal goal) {
    const auto inputs = prepare_training(spec, folder, /*scores=*/false, {});
    const LoadedModel model = build_model(*inputs, device_for(spec.train, resources));
    if (!is_trained(folder, group)) train_model(model, *inputs, folder, group, {}, goal);
}

void note_sizes(const SizedOptions& options, const Listener& listener) {
    std::vector<std::string> values;
    for (const auto& [name, value] : options) values.push_back(fmt::format("{} = {}", name, value));
    if (!values.empty()) listener.note(fmt::format("sized to {}", fmt::join(values, " and ")));
}

}  // namespace

void train_run(const RunSpec& spec, const RunFolder& folder, Resources resources,
               ProcessGroup& group, const Listener& listener, Goal goal) {
    use_threads(resources.threads);
    if (group.rank() != 0) return help_train(spec, folder, resources, group, goal);
    std::optional<StopAtOnce> nothing_to_save;
    if (group.size() == 1) nothing_to_save.emplace();  // ranks must stop together, in training
    Heartbeat heartbeat(folder);

    const auto inputs =
        prepare_training(spec, folder, !goal.is_trial || spec.evaluation.every > 0, listener);
    const c10::Device device = device_for(spec.train, resources);
    RunWriter writer(folder, *inputs, hardware_of(resources, group.size(), device));
    inputs->vocab->save(folder);

    const LoadedModel model = build_model(*inputs, device);
    pass_on_remarks(model, *inputs, listener);
    note_sizes(inputs->vocab->size.options, listener);

    nothing_to_save.reset();
    const TrainStats stats = writer.timed_training([&] {
        return is_trained(folder, group) ? restore_own(model, writer, listener)
                                         : train_model(model, *inputs, folder, group,
                                                       with_heartbeat(listener, heartbeat), goal);
    });
    heartbeat.end_training();
    nothing_to_save.emplace();
    writer.provenance().add("training_peak_bytes", peak_memory(device));

    if (!goal.is_trial) {
        inputs->choose_questions(stats.steps, listener);
        inputs->leakage->save(folder);
    }
    Results results = evaluate(model, *inputs, stats, folder, listener);
    results.budget = budget_of(model, *inputs, stats.steps);
    if (spec.evaluation.every > 0)
        writer.rewrite_log(stats.steps, HistoryPoint{stats.steps, results.metrics});
    writer.finish(std::move(results));
}

RunFolder evaluate_run(const CheckpointRef& saved, const RunSpec& spec,
                       const std::function<RunFolder()>& assign_folder, Resources resources,
                       const Listener& listener) {
    const StopAtOnce nothing_to_save;
    use_threads(resources.threads);
    const auto inputs = prepare_evaluation(spec, saved, listener);
    const LoadedModel model = build_model(*inputs, device_for(spec.train, resources));
    load_weights(saved.file, model.state(), listener);
    const TrainStats stats = saved.stats();

    RunWriter writer(assign_folder(), *inputs, hardware_of(resources, 1, model.device()));
    listener.note(fmt::format("scoring on {} in fp32", name_of(model.device())));
    write_file(writer.folder().curve(), lines_of(stored_curve(saved.run, stats.steps)));
    Results results = evaluate(model, *inputs, stats, writer.folder(), listener);
    results.budget = stored_budget(saved);
    if (model.stack() != nullptr) {
        results.budget.layers = model.stack()->depth();  // which may change at test time
        results.budget.state = model.model().state_size(results.budget.state_length).value_or(0);
    }
    writer.finish(std::move(results));
    return writer.folder();
}

}  // namespace tomnn::host
