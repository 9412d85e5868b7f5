#include "run/inputs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "data/warnings.hpp"
#include "eval/validation.hpp"
#include "model/restored_run.hpp"
#include "run/plan.hpp"
#include "store/migrate.hpp"
#include "store/repair.hpp"

namespace tomnn::host {
namespace {

/// The vocabulary of a run that has begun, if it is as it was written.
std::optional<StoredVocabulary> stored_vocabulary(const RunFolder& folder) {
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
StoredVocabulary vocabulary_to_train_with(const RunSpec& spec, const Dataset& data,
                                          const RunFolder& folder, Vocabulary vocabulary,
                                          ModelSize size) {
    if (auto stored = stored_vocabulary(folder)) {
        if (stored->vocabulary.tokens() != vocabulary.tokens() &&
            (spec.behaviour.files_give_the_same_words || !data.reads_files())) {
            throw InputError(
                fmt::format("the words of {} have changed since this run began; restore them, or "
                            "choose another --out",
                            data.label()));
        }
        vocabulary = std::move(stored->vocabulary);
        size = std::move(stored->size);
    }
    Coverage coverage = coverage_of(data, vocabulary);
    return {std::move(vocabulary), std::move(size), std::move(coverage), training_digest(data)};
}

/// The task's keys on which the evaluation and the run differ.
std::vector<std::string> changed_task_keys(Identity trained, const Identity& now) {
    trained.complete_from(now);
    std::vector<std::string> keys;
    for (const auto& [key, value] : now.fingerprint) {
        if (is_task_key(key) && trained.fingerprint[key] != value) keys.push_back(key);
    }
    return keys;
}

/// Files that the evaluation takes over from the run, and that are not what they were.
std::vector<std::string> edited_files(const Identity& trained, const Identity& now,
                                      const RunSpec& spec) {
    std::vector<std::string> edited;
    for (const Component& task : spec.task.leaves()) {
        for (const auto& [name, entry] : task.settings.entries()) {
            if (entry.origin.starts_with("--set ")) continue;
            const std::string key = key_in(task.settings.table(), name);
            const auto before = trained.files(key);
            for (const auto& [file, checksum] : now.files(key)) {
                const auto same = [&](const auto& old) { return old.second == checksum; };
                if (std::ranges::none_of(before, same)) edited.push_back(file);
            }
        }
    }
    return edited;
}

std::int64_t stored_validation_questions(const RunFolder& run) {
    const Results results = Results::read(run.results()).value_or(Results());
    const auto row = std::ranges::find(results.metrics, training_evaluator, &MetricRow::evaluator);
    return row != results.metrics.end() ? row->metric.estimate.count : 0;
}

RunSpec with_unchanged_files(RunSpec spec) {
    require_unchanged_files(spec);
    return spec;
}

/// A pretrained model that takes no step here gets every question, as under `tomnn score`.
bool is_as_published(const RunInputs& inputs) {
    const TrainOptions& train = inputs.spec.train;
    return inputs.spec.model.plugin->has_tokenizer && train.steps == 0 && train.epochs == 0;
}

void require_answerable_tests(const RunInputs& inputs) {
    for (const Split& split : evaluated_splits(inputs.spec, inputs.data))
        require_answers_among_choices(inputs.data, split);
}

}  // namespace

RunInputs::RunInputs(RunSpec given) : spec(with_unchanged_files(std::move(given))), data(spec) {
    require_unchanged_files(spec);  // nor while they were read
}

void RunInputs::warn(const std::string& warning, const Listener& listener) {
    listener.warn(warnings.emplace_back(warning));
}

const QuestionFilter& RunInputs::filter_after(std::int64_t steps) {
    if (leakage && !is_as_published(*this))
        leakage->add_training(spec, data, vocab->earlier_steps, steps);
    return *filter;
}

void RunInputs::choose_questions(std::int64_t steps, const Listener& listener) {
    eval_set.emplace(make_eval_set(filter_after(steps), spec.evaluation.questions));
    for (const std::string& warning : eval_set->warnings) warn(warning, listener);
}

std::unique_ptr<RunInputs> prepare_training(RunSpec given, const RunFolder& folder, bool scores,
                                            const Listener& listener) {
    given.behaviour = behaviour_of(folder.read_identity().data_version);
    auto inputs = std::make_unique<RunInputs>(std::move(given));
    const RunSpec& spec = inputs->spec;
    const Dataset& data = inputs->data;
    const Vocabulary vocabulary = run_vocabulary(spec, data);
    const Plan& plan = inputs->plan = Planner(data, vocabulary).plan(spec);
    StoredVocabulary& vocab =
        inputs->vocab.emplace(vocabulary_to_train_with(spec, data, folder, vocabulary, plan.size));
    const std::optional<WarmStart>& start = inputs->start = WarmStart::of(spec);
    if (start) start->add_to(vocab);
    if (!scores) return inputs;

    LeakageFilter& leakage = inputs->leakage.emplace(vocab.vocabulary);
    if (start) leakage.add_stored(start->saved());
    if (!is_as_published(*inputs)) leakage.add_training(spec, data, vocab.earlier_steps, 0);
    const QuestionFilter& filter = inputs->filter.emplace(spec, data, vocab, leakage);
    inputs->validation_questions = count_validation_questions(spec, data, filter.choice_filter);
    for (const std::string& warning : training_warnings(data, filter.choice_filter))
        inputs->warn(warning, listener);
    if (leakage.has_questions())
        std::ranges::for_each(make_eval_set(filter, spec.evaluation.questions).warnings,
                              listener.warn);
    return inputs;
}

std::unique_ptr<RunInputs> prepare_evaluation(const RunSpec& given, const CheckpointRef& saved,
                                              const Listener& listener) {
    StoredVocabulary stored = trained_vocabulary(saved.run, *given.model.plugin);
    auto inputs = std::make_unique<RunInputs>(given);
    const RunSpec& spec = inputs->spec;
    const Dataset& data = inputs->data;
    require_answerable_tests(*inputs);
    StoredVocabulary& vocab = inputs->vocab.emplace(std::move(stored));
    const Identity trained = saved.run.read_identity(), now = identity_of(spec);
    const std::vector<std::string> changed = changed_task_keys(trained, now);
    const std::vector<std::string> edited = edited_files(trained, now, spec);

    LeakageFilter& leakage = inputs->leakage.emplace(vocab.vocabulary);
    leakage.add_stored(saved, &data, changed.empty());
    const Dataset* training = leakage.trainings().at(0).task;
    if (training != nullptr && vocab.digest.empty())
        vocab.coverage.unoffered = coverage_of(*training, vocab.vocabulary).unoffered;
    // Rows may have gone from one file to another. With one edit and nothing else, none has.
    if (training == nullptr && !leakage.is_complete() && !edited.empty() && changed.size() > 1 &&
        data.find(Role::train) != nullptr) {
        throw InputError(fmt::format(
            "the data that {} was trained on has changed ({}), so nothing shows that the tests are "
            "held out from it; restore it, or set its option to \"\" to go on unchecked",
            saved.run.path.string(), fmt::join(edited, ", ")));
    }
    const QuestionFilter& filter = inputs->filter.emplace(spec, data, vocab, leakage);
    const EvalSet& eval_set = inputs->eval_set.emplace(
        make_eval_set(filter, spec.evaluation.questions, !changed.empty()));
    if (eval_set.splits.empty()) {
        throw InputError(fmt::format(
            "{} has nothing left to be tested on. {}. Keep the task's settings for what "
            "is held out, test on other data, or train again with the new ones",
            saved.run.path.string(), eval_set.dropped.at(0)));
    }
    for (const std::string& warning : eval_set.warnings) inputs->warn(warning, listener);
    for (const std::string& file : edited)
        inputs->warn(file + " has changed since the run read it", listener);
    if (changed.empty()) {
        for (const std::string& warning : training_warnings(data, filter.choice_filter))
            inputs->warn(warning, listener);
    }
    inputs->validation_questions = stored_validation_questions(saved.run);
    // Half is enough for the right text, and a model with learned positions may have no more.
    if (vocab.vocabulary.sequences()) inputs->room = positions_for(data, vocab.vocabulary) / 2 + 8;
    return inputs;
}

std::unique_ptr<RunInputs> prepare_external(const RunSpec& spec) {
    auto inputs = std::make_unique<RunInputs>(spec);
    require_answerable_tests(*inputs);
    require_valid_evaluators(spec);
    inputs->filter.emplace(inputs->spec, inputs->data);
    return inputs;
}

}  // namespace tomnn::host
