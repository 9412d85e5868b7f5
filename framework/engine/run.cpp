#include "engine/run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/hardware.hpp"
#include "engine/predictor.hpp"
#include "engine/provenance.hpp"
#include "engine/scoring.hpp"
#include "engine/tensor_file.hpp"
#include "engine/trained.hpp"
#include "engine/trainer.hpp"
#include "tomnn/text.hpp"

namespace tomnn::engine {
namespace {

/// `training` holds what results.json says of the training; it is written last of all.
void score_and_finish(const host::RunSpec& spec, const host::Data& data,
                      const StoredVocabulary& words, const Network& network,
                      const host::Json& training, const host::RunFolder& folder,
                      Provenance& provenance, const Listener& listener) {
    NetworkPredictor predictor(network, words.vocabulary, spec.evaluation.integer("batch_size"),
                               [&] { return Network(spec, words.size, network.device()); });
    host::Json results =
        score(spec, data, predictor, {words.vocabulary, words.untrained}, folder, listener);
    results["training"] = training;
    provenance.stage_ended("evaluation");
    provenance.finish();
    host::fs::remove(folder.failure());
    host::write_json(folder.results(), results, -1);
}

}  // namespace

void complete_run(const host::RunSpec& spec, const host::RunFolder& folder, Resources resources,
                  host::Collective& job, const Listener& listener) {
    use_threads(resources.threads);
    const host::Data data(spec);
    StoredVocabulary words{vocabulary_of(spec, data), {}, {}};
    const host::Plan plan = make_plan(spec, data, words.vocabulary);
    words.size = plan.size;
    const c10::Device device = device_for(spec.train, resources.slot);
    std::optional<Provenance> provenance;
    if (job.rank() == 0) {
        host::remove_partial_files(folder.path);
        if (host::fs::exists(folder.checkpoints()) &&
            StoredVocabulary::load(folder).vocabulary.tokens() != words.vocabulary.tokens()) {
            throw InputError(
                fmt::format("the words of {} have changed since this run began; restore them, or "
                            "choose another --out",
                            data.label()));
        }
        provenance.emplace(spec, folder, resources.threads, job.size(), device.str());
        words.untrained = untrained_tokens(data, words.vocabulary);
        words.save(folder);
    }
    const Network network(spec, words.size, device);
    const TrainingState state =
        train({spec, data, words.vocabulary, network, job, plan.steps}, folder, listener);
    if (!provenance) return;
    save_tensors(folder.weights(), network.state());
    provenance->stage_ended("training");
    const host::Json accuracy =
        state.validation_accuracy < 0 ? host::Json() : host::Json(state.validation_accuracy);
    score_and_finish(
        spec, data, words, network,
        {{"parameters", plan.parameters}, {"steps", state.step}, {"validation_accuracy", accuracy}},
        folder, *provenance, listener);
}

void evaluate_run(const host::RunFolder& trained, const host::RunSpec& spec,
                  const host::RunFolder& target, Resources resources, const Listener& listener) {
    use_threads(resources.threads);
    const Trained model(trained, spec, device_for(spec.train, resources.slot));
    const host::Data data(spec);
    // A run whose own evaluation was cut short has weights but no results.
    const host::Json training = trained.finished()
                                    ? host::read_json(trained.results()).at("training")
                                    : host::Json::object();
    Provenance provenance(spec, target, resources.threads, 1, model.network.device().str());
    if (host::fs::exists(trained.curve())) {
        host::write_file(target.curve(), host::MappedFile(trained.curve()).bytes());
    }
    score_and_finish(spec, data, model.words, model.network, training, target, provenance,
                     listener);
}

Reply ask(const host::RunFolder& run, const host::RunSpec& spec, const std::string& context,
          const std::string& prompt, std::vector<std::string> choices) {
    const Trained model(run, spec, at::kCPU);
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
    host::UnseenWords unseen(vocabulary, model.words.untrained);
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
