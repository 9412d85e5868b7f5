#include "run/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/screening.hpp"
#include "eval/predictor.hpp"
#include "eval/scoring.hpp"
#include "eval/stored_scope.hpp"
#include "model/device.hpp"
#include "model/hardware.hpp"
#include "model/tensor_file.hpp"
#include "model/trained.hpp"
#include "run/plan.hpp"
#include "run/run_scope.hpp"
#include "run/start.hpp"
#include "store/curve.hpp"
#include "store/provenance.hpp"
#include "store/repair.hpp"
#include "store/status.hpp"
#include "system/gpus.hpp"
#include "system/signals.hpp"
#include "train/trainer.hpp"

namespace tomnn::host {
namespace {

/// A model that is to be scored.
struct Examination {
    const RunSpec& spec;
    const Data& data;
    const StoredVocabulary& words;
    const Network& network;
    std::int64_t room = 0;  ///< see NetworkPredictor::make_room

    NetworkPredictor predictor() const {
        NetworkPredictor made(network, words.vocabulary, pass_limits(spec),
                              words.coverage.unoffered,
                              [this] { return Network(spec, words.size, network.device()); });
        made.make_room(room);
        return made;
    }

    std::string history_at(std::int64_t step, const QuestionFilter& filter) const {
        NetworkPredictor now = predictor();
        return history_line(step, measure(filter, now));
    }

    /// `validated` is the number of questions behind the validation accuracy.
    Results results(const Scope& scope, const TrainingFigures& figures, std::int64_t validated,
                    const RunFolder& folder, const Listener& listener) const {
        NetworkPredictor last = predictor();
        Results found = score(scope, last, folder, listener);
        if (const auto warning = precision_warning(spec.train, figures.precision))
            found.warnings.push_back(*warning);
        for (const auto& [name, weight] : network.trainable()) found.parameters += weight.numel();
        found.training = figures;
        found.earlier_steps = words.earlier_steps;
        found.side_files = data.side_checksums();
        if (!figures.validation_accuracy) return found;
        const auto step =
            Validations(stored_curve(folder, figures.steps), spec.evaluation.mastery).mastered_at;
        const bool at_once =
            figures.steps == 0 && *figures.validation_accuracy >= spec.evaluation.mastery;
        const double steps = step || at_once ? static_cast<double>(step.value_or(0)) : std::nan("");
        found.metrics.push_back({training_evaluator,
                                 {"validation",
                                  "all",
                                  "validation_accuracy",
                                  {*figures.validation_accuracy, validated}}});
        found.metrics.push_back(
            {training_evaluator, {"validation", "all", "steps_to_mastery", {steps, 1}}});
        return found;
    }
};

void finish(Results results, const RunFolder& folder, Provenance& provenance) {
    for (const fs::path& file : {folder.vocabulary(), folder.curve(), folder.history(),
                                 folder.events(), folder.trained_questions()}) {
        if (fs::exists(file)) results.record_file(folder, file);
    }
    finish_scoring(folder, results, provenance);
}

/// Writes the curve and the history as training left them, and then `more`.
void write_record(const RunFolder& folder, std::int64_t steps, const std::string& more = "") {
    std::string lines;
    if (const auto checkpoint = final_checkpoint(folder)) {
        lines = checkpoint->curve;
    } else {
        lines = stored_record(folder, steps - 1) +
                stored_curve(folder, steps).substr(stored_curve(folder, steps - 1).size());
    }
    CurveWriter curve(folder);
    curve.write(lines + more);
    curve.sync(true);
}

std::int64_t validated_questions(const QuestionFilter& filter) {
    const Split* split = filter.data.find(Role::validation);
    if (split == nullptr) return 0;
    ChoiceFaults faults(filter.contest);
    filter.data.each_bare_example(*split,
                                  examples_for(*split, filter.spec.train.validation_questions),
                                  [&](std::int64_t /*index*/, const Example& example) {
                                      faults.add(filter.contest.pose(example));
                                  });
    return faults.questions - (filter.spec.data_version > 2 ? faults.outside + faults.spoiled : 0);
}

/// 0 where the run does not say.
std::int64_t validated_questions(const RunFolder& run) {
    const Results results = Results::read(run.results()).value_or(Results());
    for (const auto& [evaluator, metric] : results.metrics) {
        if (evaluator == training_evaluator) return metric.estimate.count;
    }
    return 0;
}

/// The vocabulary of a run that has begun, if it is as it was written.
std::optional<StoredVocabulary> begun_with(const RunFolder& folder) {
    const auto files = files_before(folder);
    const auto recorded = files.find(folder.vocabulary().filename());
    if (!folder.holds_work() ||
        (recorded != files.end() && recorded->second != checksum_now(folder.vocabulary()))) {
        return std::nullopt;
    }
    try {
        return StoredVocabulary::load(folder);
    } catch (const DamagedFile&) {
        return std::nullopt;
    }
}

/// A run that has begun keeps its tokens and its size, which its weights are shaped by.
StoredVocabulary words_for(const RunSpec& spec, const Data& data, const RunFolder& folder,
                           Vocabulary vocabulary, ModelSize size) {
    if (auto stored = begun_with(folder)) {
        // Readers have been corrected since tomnn 1.0, and may now find other words in its files.
        if (stored->vocabulary.tokens() != vocabulary.tokens() &&
            !(spec.data_version == 1 && data.from_outside())) {
            throw InputError(
                fmt::format("the words of {} have changed since this run began; restore them, or "
                            "choose another --out",
                            data.label()));
        }
        vocabulary = std::move(stored->vocabulary);
        size = stored->size;
    }
    Coverage coverage = coverage_of(data, vocabulary);
    return {std::move(vocabulary), size, std::move(coverage), training_digest(data)};
}

/// A remark starts with its key, and the first on each key is kept.
std::vector<std::string> remarks_on_options(const Plan& plan, const Network& network) {
    std::vector<std::string> remarks = plan.remarks;
    for (const std::string& remark : network.remarks()) {
        const std::string key = remark.substr(0, remark.find(' ') + 1);
        if (std::ranges::none_of(remarks,
                                 [&](const std::string& made) { return made.starts_with(key); }))
            remarks.push_back(remark);
    }
    return remarks;
}

Machinery machinery_of(Resources resources, int ranks, c10::Device device) {
    return {resources.threads, ranks,
            device.str(),      libtorch_version(),
            kernels_in_use(),  device.is_cuda() ? gpus().at(device.index()).name : ""};
}

TrainingFigures figures_of(const TrainingState& state) {
    TrainingFigures figures{state.step, std::nullopt, state.precision};
    if (state.validation_accuracy >= 0) figures.validation_accuracy = state.validation_accuracy;
    return figures;
}

}  // namespace

void complete_run(RunSpec spec, const RunFolder& folder, Resources resources, Collective& job,
                  const Listener& listener) {
    // Ranks must stop together, which training sees to.
    std::optional<StopAtOnce> nothing_to_save;
    if (job.size() == 1) nothing_to_save.emplace();
    std::optional<Presence> presence;
    if (job.rank() == 0) presence.emplace(folder);
    use_threads(resources.threads);
    spec.data_version = folder.read_identity().data_version;
    require_unchanged_files(spec);
    const Data data(spec);
    require_unchanged_files(spec);  // nor while they were read
    const Vocabulary vocabulary = run_vocabulary(spec, data);
    const Plan plan = make_plan(spec, data, vocabulary);
    StoredVocabulary words = words_for(spec, data, folder, vocabulary, plan.size);
    const std::optional<Start> start = Start::of(spec);
    if (start) {
        words.coverage =
            words.coverage.after(start->words().coverage, start->words().vocabulary.size());
        words.earlier_steps = start->steps();
    }
    const c10::Device device = device_for(spec.train, resources.slot);
    std::optional<RunScope> scope;
    std::optional<Provenance> provenance;
    std::optional<TrainingFigures> figures;
    if (job.rank() == 0) {
        remove_partial_files(folder.path);
        fs::remove(folder.failure());
        provenance.emplace(spec, folder, machinery_of(resources, job.size(), device));
        words.save(folder);
        scope.emplace(spec, data, words, start, listener);
        if (weights_are_whole(folder)) figures = training_figures(folder);
    }
    std::string stage = figures ? "trained" : "to train";
    job.broadcast(stage, 0);
    const Network network(spec, words.size, device);
    for (const std::string& remark : remarks_on_options(plan, network)) {
        if (scope) scope->add_warning(remark);
    }
    const Examination exam{spec, data, words, network};
    if (stage == "to train") {
        if (start) start->copy_weights(spec, network, listener);
        Listener watched = listener;
        watched.progress = [&](const Progress& progress) {
            if (presence) presence->tell(progress);
            listener.progress(progress);
        };
        nothing_to_save.reset();
        figures =
            figures_of(train({spec, data, words.vocabulary, network, job, plan.steps,
                              words.coverage.unoffered, words.earlier_steps,
                              [&](std::int64_t step) {
                                  return scope ? exam.history_at(step, scope->after(step)) : "";
                              }},
                             folder, watched));
        if (provenance) save_tensors(folder.weights(), network.state());
    } else if (provenance) {
        listener.note(fmt::format(
            "it is trained and has no results.json, so it is only scored, on {} in fp32",
            name_of(device)));
        load_weights(folder.weights(), network.state(), listener);
        write_record(folder, figures->steps);
    }
    if (!provenance || !scope) return;
    presence->end_training();
    nothing_to_save.emplace();
    provenance->stage_ended("training");
    provenance->add("training_peak_bytes", peak_memory(device));
    const Scope scored = scope->at_end(figures->steps, folder);
    const Results results =
        exam.results(scored, *figures, validated_questions(scored.filter), folder, listener);
    if (spec.evaluation.every > 0)
        write_record(folder, figures->steps, history_line(figures->steps, results.metrics));
    finish(results, folder, *provenance);
}

RunFolder evaluate_run(const SavedModel& trained, const RunSpec& spec,
                       const std::function<RunFolder()>& admit, Resources resources,
                       const Listener& listener) {
    const StopAtOnce nothing_to_save;
    use_threads(resources.threads);
    Trained model(trained, spec, device_for(spec.train, resources.slot), listener);
    const TrainingFigures figures = trained.figures();
    const Data data(spec);
    require_unchanged_files(spec);
    const StoredScope stored(trained, spec, data, model.words);
    const Scope& scope = stored.scope();
    for (const std::string& warning : scope.warnings) listener.warn(warning);
    const Vocabulary& vocabulary = model.words.vocabulary;
    // Half is enough for the right text, and a model with learned positions may have no more.
    const std::int64_t room = vocabulary.sequences() ? positions_for(data, vocabulary) / 2 + 8 : 0;

    const RunFolder target = admit();
    listener.note(fmt::format("scoring on {} in fp32", name_of(model.network.device())));
    remove_partial_files(target.path);
    Provenance provenance(spec, target, machinery_of(resources, 1, model.network.device()));
    write_file(target.curve(), stored_curve(trained.run, figures.steps));
    const Examination exam{spec, data, model.words, model.network, room};
    finish(exam.results(scope, figures, validated_questions(trained.run), target, listener), target,
           provenance);
    return target;
}

}  // namespace tomnn::host
