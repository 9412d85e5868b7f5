#include "run/run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "data/screening.hpp"
#include "eval/predictor.hpp"
#include "eval/scoring.hpp"
#include "model/device.hpp"
#include "model/hardware.hpp"
#include "model/tensor_file.hpp"
#include "model/trained.hpp"
#include "run/plan.hpp"
#include "store/curve.hpp"
#include "store/provenance.hpp"
#include "store/repair.hpp"
#include "system/gpus.hpp"
#include "system/signals.hpp"
#include "train/trainer.hpp"

namespace tomnn::host {
namespace {

/// A trained model, and what it is to be scored on.
struct Examination {
    const RunSpec& spec;
    const Data& data;
    const Scope& scope;
    const StoredVocabulary& words;
    const Network& network;
    TrainingFigures figures;
};

void score_and_finish(const Examination& exam, const RunFolder& folder, Provenance& provenance,
                      const Listener& listener) {
    const auto& [spec, data, scope, words, network, figures] = exam;
    NetworkPredictor predictor(network, words.vocabulary, spec.evaluation.batch_size,
                               words.coverage.unoffered,
                               [&] { return Network(spec, words.size, network.device()); });
    Results results = score(spec, data, scope, predictor, &words, folder, listener);
    if (const auto warning = precision_warning(spec.train, figures.precision)) {
        results.warnings.push_back(*warning);
    }
    for (const auto& [name, weight] : network.trainable()) results.parameters += weight.numel();
    results.training = figures;
    results.side_files = data.side_checksums();
    for (const fs::path& file : {folder.vocabulary(), folder.curve(), folder.events()}) {
        if (fs::exists(file)) results.record_file(folder, file);
    }
    finish_scoring(folder, results, provenance);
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

/// For a run that has only to be scored: loads its weights, and makes its curve whole.
void take_up(const RunFolder& folder, const Network& network, const Listener& listener) {
    listener.note(
        fmt::format("it is trained and has no results.json, so it is only scored, on {} in fp32",
                    name_of(network.device())));
    load_weights(folder.weights(), network.state(), listener);
    const auto checkpoint = final_checkpoint(folder);
    const std::string lines = checkpoint ? checkpoint->curve : stored_curve(folder, INT64_MAX);
    CurveWriter curve(folder);
    curve.write(lines);
    curve.sync(true);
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
    use_threads(resources.threads);
    spec.data_version = folder.read_identity().data_version;
    require_unchanged_files(spec);
    const Data data(spec);
    require_unchanged_files(spec);  // nor while they were read
    const Vocabulary vocabulary = vocabulary_of(spec, data);
    const Plan plan = make_plan(spec, data, vocabulary);
    const StoredVocabulary words = words_for(spec, data, folder, vocabulary, plan.size);
    const c10::Device device = device_for(spec.train, resources.slot);
    Scope scope{evaluated_splits(spec, data)};
    std::optional<Provenance> provenance;
    std::optional<TrainingFigures> figures;
    if (job.rank() == 0) {
        remove_partial_files(folder.path);
        fs::remove(folder.failure());
        provenance.emplace(spec, folder, machinery_of(resources, job.size(), device));
        words.save(folder);
        scope.warnings =
            training_warnings(spec, data, Contest(words.vocabulary, words.coverage.unoffered));
        for (const std::string& warning : scope.warnings) listener.warn(warning);
        if (weights_are_whole(folder)) figures = training_figures(folder);
    }
    std::string stage = figures ? "trained" : "to train";
    job.broadcast(stage, 0);
    const Network network(spec, words.size, device);
    for (const std::string& remark : remarks_on_options(plan, network)) {
        scope.warnings.push_back(remark);
        listener.warn(remark);
    }
    if (stage == "to train") {
        nothing_to_save.reset();
        figures = figures_of(train(
            {spec, data, words.vocabulary, network, job, plan.steps, words.coverage.unoffered},
            folder, listener));
        if (provenance) save_tensors(folder.weights(), network.state());
    } else if (provenance) {
        take_up(folder, network, listener);
    }
    if (!provenance) return;
    nothing_to_save.emplace();
    provenance->stage_ended("training");
    provenance->add("training_peak_bytes", peak_memory(device));
    score_and_finish({spec, data, scope, words, network, *figures}, folder, *provenance, listener);
}

RunFolder evaluate_run(const RunFolder& trained, const RunSpec& spec,
                       const std::function<RunFolder()>& admit, Resources resources,
                       const Listener& listener) {
    const StopAtOnce nothing_to_save;
    use_threads(resources.threads);
    Trained model(trained, spec, device_for(spec.train, resources.slot), listener);
    const auto figures = training_figures(trained);
    if (!figures) {
        throw InputError(fmt::format("{} has lost every record of its steps and its validation{}",
                                     trained.path.string(), rebuild_advice));
    }
    const Data data(spec);
    require_unchanged_files(spec);
    const Scope scope = scope_for_stored(trained, spec, data, model.words);
    for (const std::string& warning : scope.warnings) listener.warn(warning);

    const RunFolder target = admit();
    listener.note(fmt::format("scoring on {} in fp32", name_of(model.network.device())));
    remove_partial_files(target.path);
    Provenance provenance(spec, target, machinery_of(resources, 1, model.network.device()));
    write_file(target.curve(), stored_curve(trained, INT64_MAX));
    score_and_finish({spec, data, scope, model.words, model.network, *figures}, target, provenance,
                     listener);
    return target;
}

}  // namespace tomnn::host
