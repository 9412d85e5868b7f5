#include "eval/stored_scope.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "data/screening.hpp"

namespace tomnn::host {
namespace {

/// The task's keys on which the evaluation and the run differ.
std::vector<std::string> changed_task_keys(Identity trained, const Identity& now) {
    trained.complete_from(now);
    std::vector<std::string> keys;
    for (const auto& [key, value] : now.fingerprint) {
        if (key.starts_with("task.") && trained.fingerprint[key] != value) keys.push_back(key);
    }
    return keys;
}

/// Files that the evaluation takes over from the run, and that are not what they were.
std::vector<std::string> edited_files(const Identity& trained, const Identity& now,
                                      const RunSpec& spec) {
    std::vector<std::string> edited;
    for (const auto& [name, entry] : spec.task.settings.entries()) {
        if (entry.origin.starts_with("--set ")) continue;
        const auto before = trained.files("task." + name);
        for (const auto& [file, checksum] : now.files("task." + name)) {
            const auto same = [&](const auto& old) { return old.second == checksum; };
            if (std::ranges::none_of(before, same)) edited.push_back(file);
        }
    }
    return edited;
}

}  // namespace

StoredScope::StoredScope(const SavedModel& saved, const RunSpec& spec, const Data& data,
                         StoredVocabulary& words)
    : leakage_(words.vocabulary) {
    for (const Split& split : evaluated_splits(spec, data))
        require_answers_among_choices(data, split);
    const Identity trained = saved.run.read_identity(), now = identity_of(spec);
    const std::vector<std::string> changed = changed_task_keys(trained, now);
    const std::vector<std::string> edited = edited_files(trained, now, spec);
    leakage_.add_stored(saved, &data, changed.empty());
    const Data* training = leakage_.trainings().at(0).task;
    if (training != nullptr && words.digest.empty())
        words.coverage.unoffered = coverage_of(*training, words.vocabulary).unoffered;
    // Rows may have gone from one file to another. With one edit and nothing else, none has.
    if (training == nullptr && !leakage_.is_complete() && !edited.empty() && changed.size() > 1 &&
        data.find(Role::train) != nullptr) {
        throw InputError(fmt::format(
            "the data that {} was trained on has changed ({}), so nothing shows that the tests are "
            "held out from it; restore it, or set its option to \"\" to go on unchecked",
            saved.run.path.string(), fmt::join(edited, ", ")));
    }

    filter_ = std::make_unique<QuestionFilter>(spec, data, words, leakage_);
    scope_ =
        std::make_unique<Scope>(make_scope(*filter_, spec.evaluation.questions, !changed.empty()));
    if (scope_->splits.empty()) {
        throw InputError(fmt::format(
            "{} has nothing left to be tested on. {}. Keep the task's settings for what "
            "is held out, test on other data, or train again with the new ones",
            saved.run.path.string(), scope_->dropped.at(0)));
    }
    for (const std::string& file : edited)
        scope_->warnings.push_back(file + " has changed since the run read it");
    if (changed.empty())
        std::ranges::move(training_warnings(data, filter_->contest),
                          std::back_inserter(scope_->warnings));
}

}  // namespace tomnn::host
