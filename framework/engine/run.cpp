#include "engine/run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/curve.hpp"
#include "engine/hardware.hpp"
#include "engine/predictor.hpp"
#include "engine/provenance.hpp"
#include "engine/scoring.hpp"
#include "engine/tensor_file.hpp"
#include "engine/trained.hpp"
#include "engine/trainer.hpp"
#include "host/process.hpp"
#include "host/repair.hpp"
#include "host/screening.hpp"
#include "tomnn/text.hpp"

namespace tomnn::engine {
namespace {

/// A trained model, and what it is to be scored on.
struct Examination {
    const host::RunSpec& spec;
    const host::Data& data;
    const host::Scope& scope;
    const host::StoredVocabulary& words;
    const Network& network;
    host::TrainingFigures figures;
};

host::Json training_json(const Network& network, const host::TrainingFigures& figures) {
    std::int64_t parameters = 0;
    for (const auto& [name, weight] : network.trainable()) parameters += weight.numel();
    const auto& [steps, accuracy, precision] = figures;
    return {{"parameters", parameters},
            {"steps", steps},
            {"validation_accuracy", accuracy ? host::Json(*accuracy) : host::Json()},
            {"precision", precision.empty() ? host::Json() : host::Json(precision)}};
}

/// Removes what an earlier scoring wrote and this one did not, such as a dropped evaluator's files.
void remove_outdated(const host::RunFolder& folder, const host::Json& results) {
    const host::Json before =
        host::read_json_or_empty(folder.old_results()).value("files", host::Json::object());
    for (const auto& [name, checksum] : before.items()) {
        const bool scorings = name.starts_with("evaluators/") || name.starts_with("predictions/");
        if (scorings && name.find("..") == std::string::npos && !results["files"].contains(name)) {
            host::fs::remove(folder.path / name);
        }
    }
}

void score_and_finish(const Examination& exam, const host::RunFolder& folder,
                      Provenance& provenance, const Listener& listener) {
    const auto& [spec, data, scope, words, network, figures] = exam;
    NetworkPredictor predictor(network, words.vocabulary, spec.evaluation.integer("batch_size"),
                               words.coverage.unoffered,
                               [&] { return Network(spec, words.size, network.device()); });
    host::Json results = score(spec, data, scope, predictor, words, folder, listener);
    if (const auto warning = precision_warning(spec.train, figures.precision)) {
        results["warnings"].push_back(*warning);
    }
    results["training"] = training_json(network, figures);
    results["side_files"] = data.side_checksums();
    for (const host::fs::path& file : {folder.vocabulary(), folder.curve(), folder.events()}) {
        if (host::fs::exists(file)) record_file(results, folder, file);
    }
    remove_outdated(folder, results);
    provenance.stage_ended("evaluation");
    provenance.finish(figures.precision);
    host::write_json(folder.results(), results, -1);
    host::fs::remove(folder.old_results());
}

/// The vocabulary of a run that has begun, if it is as it was written.
std::optional<host::StoredVocabulary> begun_with(const host::RunFolder& folder) {
    const host::Json files =
        host::read_json_or_empty(folder.old_results()).value("files", host::Json::object());
    const std::string checksum = host::checksum_now(folder.vocabulary());
    if (!folder.holds_work() || files.value(folder.vocabulary().filename(), checksum) != checksum) {
        return std::nullopt;
    }
    try {
        return host::StoredVocabulary::load(folder);
    } catch (const host::DamagedFile&) {
        return std::nullopt;
    }
}

/// A run that has begun keeps its tokens and its size, which its weights are shaped by.
host::StoredVocabulary words_for(const host::RunSpec& spec, const host::Data& data,
                                 const host::RunFolder& folder, host::Vocabulary vocabulary,
                                 host::ModelSize size) {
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
    host::Coverage coverage = coverage_of(data, vocabulary);
    return {std::move(vocabulary), size, std::move(coverage), training_digest(data)};
}

/// For a run that has only to be scored: loads its weights, and makes its curve whole.
void take_up(const host::RunFolder& folder, const Network& network, const Listener& listener) {
    listener.note("it is trained and has no results.json, so it is only scored");
    load_weights(folder.weights(), network.state(), listener);
    const auto checkpoint = host::final_checkpoint(folder);
    const std::string lines =
        checkpoint ? checkpoint->curve : host::stored_curve(folder, INT64_MAX);
    CurveWriter curve(folder);
    curve.write(lines);
    curve.sync(true);
}

host::TrainingFigures figures_of(const TrainingState& state) {
    host::TrainingFigures figures{state.step, std::nullopt, state.precision};
    if (state.validation_accuracy >= 0) figures.validation_accuracy = state.validation_accuracy;
    return figures;
}

}  // namespace

void complete_run(host::RunSpec spec, const host::RunFolder& folder, Resources resources,
                  host::Collective& job, const Listener& listener) {
    // Ranks must stop together, which training sees to.
    std::optional<host::StopAtOnce> nothing_to_save;
    if (job.size() == 1) nothing_to_save.emplace();
    use_threads(resources.threads);
    spec.data_version = folder.read_identity().data_version;
    require_unchanged_files(spec);
    const host::Data data(spec);
    require_unchanged_files(spec);  // nor while they were read
    const host::Vocabulary vocabulary = vocabulary_of(spec, data);
    const host::Plan plan = make_plan(spec, data, vocabulary);
    const host::StoredVocabulary words = words_for(spec, data, folder, vocabulary, plan.size);
    const c10::Device device = device_for(spec.train, resources.slot);
    host::Scope scope{evaluated_splits(spec, data)};
    std::optional<Provenance> provenance;
    std::optional<host::TrainingFigures> figures;
    if (job.rank() == 0) {
        host::remove_partial_files(folder.path);
        host::fs::remove(folder.failure());
        provenance.emplace(spec, folder, resources.threads, job.size(), device.str());
        words.save(folder);
        scope.warnings = training_warnings(
            spec, data, host::Contest(words.vocabulary, words.coverage.unoffered));
        for (const std::string& warning : scope.warnings) listener.warn(warning);
        if (host::weights_are_whole(folder)) figures = host::training_figures(folder);
    }
    std::string stage = figures ? "trained" : "to train";
    job.broadcast(stage, 0);
    const Network network(spec, words.size, device);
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
    score_and_finish({spec, data, scope, words, network, *figures}, folder, *provenance, listener);
}

host::RunFolder evaluate_run(const host::RunFolder& trained, const host::RunSpec& spec,
                             const std::function<host::RunFolder()>& admit, Resources resources,
                             const Listener& listener) {
    const host::StopAtOnce nothing_to_save;
    use_threads(resources.threads);
    Trained model(trained, spec, device_for(spec.train, resources.slot), listener);
    const auto figures = host::training_figures(trained);
    if (!figures) {
        throw InputError(fmt::format("{} has lost every record of its steps and its validation{}",
                                     trained.path.string(), host::rebuild_advice));
    }
    const host::Data data(spec);
    require_unchanged_files(spec);
    const host::Scope scope = scope_for_stored(trained, spec, data, model.words);
    for (const std::string& warning : scope.warnings) listener.warn(warning);

    const host::RunFolder target = admit();
    host::remove_partial_files(target.path);
    Provenance provenance(spec, target, resources.threads, 1, model.network.device().str());
    host::write_file(target.curve(), host::stored_curve(trained, INT64_MAX));
    score_and_finish({spec, data, scope, model.words, model.network, *figures}, target, provenance,
                     listener);
    return target;
}

Reply ask(const host::RunFolder& run, const host::RunSpec& spec, const std::string& context,
          const std::string& prompt, std::vector<std::string> choices, const Listener& listener) {
    const Trained model(run, spec, at::kCPU, listener);
    const host::Vocabulary& vocabulary = model.words.vocabulary;
    for (const std::string& choice : choices) {
        if (vocabulary.id(choice) != host::Vocabulary::unknown) continue;
        throw InputError(fmt::format("--choice {}: the model has no such word; did you mean {}?",
                                     choice, nearest(choice, vocabulary.tokens())));
    }
    if (choices.empty()) choices = vocabulary.tokens();
    const Example example{context, {{prompt, "", choices}}};
    const Prediction prediction =
        NetworkPredictor(model.network, vocabulary, 1).predict({&example, 1}).at(0);
    host::UnseenWords unseen(vocabulary, model.words.coverage.untrained);
    unseen.add(example);
    Reply reply{{}, !prediction.choice.empty(), {}, unseen.summary()};
    vocabulary.encode(context + " " + prompt, reply.tokens);
    for (std::size_t index = 0; index < choices.size(); ++index) {
        reply.ranking.emplace_back(choices[index], prediction.probabilities[index]);
    }
    if (reply.decided) {
        std::ranges::stable_sort(reply.ranking, std::greater(),
                                 [](const auto& item) { return item.second; });
    }
    return reply;
}

}  // namespace tomnn::engine
