#include "eval/scope.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>

#include "data/screening.hpp"
#include "store/stored.hpp"
#include "system/blame.hpp"

namespace tomnn::host {
namespace {

/// A generated training split with more examples is searched only as far as training got.
constexpr std::int64_t most_searched_whole = 2000000;

/// The task's keys on which the evaluation and the run differ.
std::vector<std::string> changed_task_keys(Identity trained, const Identity& now) {
    trained.complete_from(now);
    std::vector<std::string> keys;
    for (const auto& [key, value] : now.fingerprint) {
        if (key.starts_with("task.") && trained.fingerprint[key] != value) keys.push_back(key);
    }
    return keys;
}

class Sieve {
  public:
    /// `training` is null if the run's training data is not to be had.
    Sieve(const RunFolder& run, const RunSpec& spec, const Data& data, const Data* training,
          const StoredVocabulary& words, Scope& scope)
        : run_(run),
          spec_(spec),
          data_(data),
          training_(training),
          vocabulary_(words.vocabulary),
          order_(training_order(spec, words.earlier_steps)),
          contest_(words.vocabulary, words.coverage.unoffered),
          scope_(scope) {}

    void sift() {
        const std::vector<Split> wanted = std::exchange(scope_.splits, {});
        std::vector<std::string> objections(wanted.size());
        for (std::size_t at = 0; at < wanted.size(); ++at) objections[at] = first_look(wanted[at]);
        search_training();
        std::vector<std::string> dropped;
        for (std::size_t at = 0; at < wanted.size(); ++at) {
            if (samples_.contains(wanted[at].name)) objections[at] = second_look(wanted[at]);
            if (objections[at].empty()) {
                scope_.splits.push_back(wanted[at]);
            } else {
                dropped.push_back(
                    fmt::format("{} is left out: {}", wanted[at].name, objections[at]));
            }
        }
        const auto tests_in = [](const std::vector<Split>& splits) {
            return std::ranges::count(splits, Role::test, &Split::role);
        };
        if (scope_.splits.empty() || (tests_in(wanted) > 0 && tests_in(scope_.splits) == 0)) {
            throw InputError(fmt::format(
                "{} has nothing left to be tested on. {}. Keep the task's settings for "
                "what is held out, test on other data, or train again with the new ones",
                run_.path.string(), dropped[0]));
        }
        scope_.warnings.insert(scope_.warnings.end(), dropped.begin(), dropped.end());
    }

  private:
    struct Sampled {
        std::int64_t index;
        std::uint64_t story;
        bool has_story, worth_searching;
        std::vector<std::uint64_t> questions;
    };

    const Split& training_split() const { return *training_->find(Role::train); }
    std::int64_t sample_size(const Split& split) const {
        return examples_for(split, spec_.evaluation.questions);
    }

    /// Why the split cannot be scored, if that shows without a search. Otherwise it may leave the
    /// split's sample for second_look().
    std::string first_look(const Split& split) {
        if (split.role == Role::seen && training_ == nullptr) {
            return "without the training data, nothing shows that it was seen";
        }
        if (training_ == nullptr || split.role < Role::test) return "";
        const auto* holds_out = dynamic_cast<const HoldsOut*>(&data_.task());
        const bool same_plugin = data_.label() == training_->label();
        if (split.role == Role::test && holds_out != nullptr && same_plugin) {
            const std::string part = blaming(data_.label(), "comparing with its training", [&] {
                return holds_out->trained_part(split, training_->task());
            });
            return part.empty() ? "" : "the model was trained on " + part;
        }
        std::vector<Sampled> sample;
        data_.each_bare_example(
            split, sample_size(split), [&](std::int64_t index, const Example& example) {
                if (split.role == Role::seen ? is_as_in_training(split, index, example)
                                             : is_lost_anyway(split, index, example))
                    return;
                // A search of generated data takes seconds, which foreign text is spared.
                const bool foreign =
                    !training_->from_outside() && !same_plugin && has_unknown_word(example.context);
                Sampled& keys = sample.emplace_back(
                    Sampled{index, story_key(example), !example.context.empty(), !foreign, {}});
                for (const Question& question : example.questions) {
                    keys.questions.push_back(question_key(keys.story, question));
                }
            });
        if (!sample.empty() && holds_out != nullptr && same_plugin) {
            return "its stories are not those of the training";
        }
        for (const Sampled& keys : sample) {
            if (!keys.worth_searching) continue;
            stories_.emplace(keys.story, false);
            for (const std::uint64_t key : keys.questions) questions_.emplace(key, false);
        }
        samples_[split.name] = std::move(sample);
        return "";
    }

    /// Such an example counts as wrong, trained on or not, and to leave it out would raise the
    /// score.
    bool is_lost_anyway(const Split& split, std::int64_t index, const Example& example) const {
        return std::ranges::none_of(
            contest_.pose(data_, split, index, example).questions,
            [&](const Question& question) { return contest_.spoilers(question).empty(); });
    }

    bool has_unknown_word(const std::string& text) const {
        std::vector<std::int64_t> ids;
        vocabulary_.encode(text, ids);
        return std::ranges::count(ids, Vocabulary::unknown) > 0;
    }

    /// Whether the story stands at the same place in training, or in the run's own such split.
    bool is_as_in_training(const Split& split, std::int64_t index, const Example& example) const {
        return std::ranges::any_of(training_->splits(), [&](const Split& other) {
            return (other.role == Role::train ||
                    (other.role == Role::seen && other.name == split.name)) &&
                   index < other.examples &&
                   training_->bare_example(other, index).context == example.context;
        });
    }

    void search_training() {
        if (stories_.empty()) return;
        const Split& split = training_split();
        std::int64_t count = split.examples;
        if (const auto figures = training_figures(run_);
            figures && count > most_searched_whole && !training_->from_outside()) {
            const std::int64_t asked = figures->steps * spec_.train.batch_size;
            count = std::min(count, asked / split.questions_per_example + 1);
        }
        for (std::int64_t slot = 0; slot < count; ++slot) {
            const Example example = training_->bare_example(
                split, count < split.examples ? training_index(split, order_, slot) : slot);
            const auto story = stories_.find(story_key(example));
            if (story == stories_.end()) continue;
            story->second = true;
            for (const Question& question : example.questions) {
                const auto found = questions_.find(question_key(story->first, question));
                if (found != questions_.end()) found->second = true;
            }
        }
    }

    std::string second_look(const Split& split) {
        const auto trained = [](const Marks& marks, std::uint64_t key) {
            return marks.contains(key) && marks.at(key);
        };
        std::set<std::int64_t> asked_before;
        std::int64_t told_before = 0, new_stories = 0;
        for (const Sampled& example : samples_.at(split.name)) {
            new_stories += trained(stories_, example.story) ? 0 : 1;
            if (std::ranges::any_of(example.questions,
                                    [&](std::uint64_t key) { return trained(questions_, key); })) {
                asked_before.insert(example.index);
            } else if (example.has_story && trained(stories_, example.story)) {
                ++told_before;
            }
        }
        const std::int64_t size = sample_size(split);
        if (split.role == Role::seen) {
            return new_stories == 0
                       ? ""
                       : fmt::format("the model never saw {} of its {} stories", new_stories, size);
        }
        const std::string overlap = fmt::format("the model was trained on {} of its {} examples",
                                                asked_before.size(), size);
        // Pairs and probes draw examples of their own, which cannot be sifted.
        const bool draws_more = dynamic_cast<const Pairs*>(&data_.task()) != nullptr ||
                                dynamic_cast<const ProbeLabels*>(&data_.task()) != nullptr;
        if (std::ssize(asked_before) == size || (!asked_before.empty() && draws_more))
            return overlap;
        if (!asked_before.empty()) {
            scope_.warnings.push_back(
                fmt::format("{}: {}, and those are left out", split.name, overlap));
            scope_.left_out[split.name] = std::move(asked_before);
        }
        if (told_before > 0) {
            scope_.warnings.push_back(
                fmt::format("{}: {} of its {} examples ask something new about a story of training",
                            split.name, told_before, size));
        }
        return "";
    }

    using Marks = boost::unordered_flat_map<std::uint64_t, bool>;  // whether training has the key

    const RunFolder& run_;
    const RunSpec& spec_;
    const Data& data_;
    const Data* training_;
    const Vocabulary& vocabulary_;
    Random order_;
    Contest contest_;
    Scope& scope_;
    std::map<std::string, std::vector<Sampled>> samples_;
    Marks stories_, questions_;
};

/// The run's own task, set up again.
struct OwnTask {
    Component component;
    Data data;

    OwnTask(const RunFolder& run, const RunSpec& spec, std::int64_t data_version)
        : component(stored_task(run)),
          data(component, spec.seed_for("data"), data_version, spec.vocabulary.sequences()) {}
};

std::unique_ptr<OwnTask> own_task(const RunFolder& run, const RunSpec& spec,
                                  std::int64_t data_version) {
    try {
        return std::make_unique<OwnTask>(run, spec, data_version);
    } catch (const InputError&) {
        return nullptr;  // its plugin or its files are gone
    }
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

Scope scope_for_stored(const RunFolder& run, const RunSpec& spec, const Data& data,
                       StoredVocabulary& words) {
    Scope scope{evaluated_splits(spec, data)};
    for (const Split& split : scope.splits) require_answers_among_choices(data, split);
    const Identity trained = run.read_identity();
    const Identity now = identity_of(spec);
    const std::vector<std::string> changed = changed_task_keys(trained, now);
    const bool old_format = words.digest.empty();
    if (changed.empty()) {
        if (old_format) words.coverage.unoffered = coverage_of(data, words.vocabulary).unoffered;
        scope.warnings =
            training_warnings(spec, data, Contest(words.vocabulary, words.coverage.unoffered));
        return scope;
    }

    const std::vector<std::string> edited = edited_files(trained, now, spec);
    for (const std::string& file : edited) {
        scope.warnings.push_back(file + " has changed since the run read it");
    }
    const std::unique_ptr<OwnTask> own = own_task(run, spec, trained.data_version);
    const auto was_trained_on = [&](const Data& candidate) {
        return candidate.find(Role::train) != nullptr &&
               (old_format || training_digest(candidate) == words.digest);
    };
    const Data* training = own && was_trained_on(own->data) ? &own->data : nullptr;
    if (training == nullptr && !old_format && was_trained_on(data)) training = &data;

    if (training != nullptr && old_format) {
        words.coverage.unoffered = coverage_of(*training, words.vocabulary).unoffered;
    } else if (training == nullptr) {
        // Rows may have gone from one file to another. With one edit and nothing else, none has.
        if (own && !edited.empty() && changed.size() > 1 && data.find(Role::train) != nullptr &&
            training_digest(data) == training_digest(own->data)) {
            throw InputError(fmt::format(
                "the data that {} was trained on has changed ({}), so nothing shows that the tests "
                "are held out from it; restore it, or set its option to \"\" to go on unchecked",
                run.path.string(), fmt::join(edited, ", ")));
        }
        scope.warnings.emplace_back(
            "the data that the model was trained on is gone or has changed, so nothing shows that "
            "the tests are held out from it");
    }
    Sieve(run, spec, data, training, words, scope).sift();
    return scope;
}

}  // namespace tomnn::host
