#include "data/dataset.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "data/mixture.hpp"
#include "system/python.hpp"
#include "tomnn/text.hpp"
#include "tomnn/words.hpp"

namespace tomnn::host {
namespace {

std::vector<Split> checked_splits(const Task& task, bool is_mixture) {
    std::vector<Split> splits = task.splits();
    std::set<std::string> names;
    for (const Split& split : splits) {
        const bool plain = std::ranges::all_of(split.name, is_name_byte);
        if (!plain || split.name.empty() || !names.insert(split.name).second) {
            throw std::runtime_error(fmt::format(
                "the split name '{}' is used twice, or is not letters, digits, '_' and '-'",
                split.name));
        }
        std::int64_t questions = 0;
        if (split.examples < 1 || split.questions_per_example < 1 ||
            __builtin_mul_overflow(split.examples, split.stride(), &questions)) {
            throw std::runtime_error(
                fmt::format("split {} has no questions, or more than 2^63", split.name));
        }
    }
    for (const Role role : {Role::train, Role::validation}) {
        if (!is_mixture && std::ranges::count(splits, role, &Split::role) > 1) {
            throw std::runtime_error("it has two training or two validation splits");
        }
    }
    if (splits.empty()) throw std::runtime_error("it has no splits");
    return splits;
}

/// tomnn's own tasks have been corrected over time, and a stored run goes on with the data it had.
std::unique_ptr<Settings> settings_for(const Component& task, std::int64_t data_version) {
    auto settings = std::make_unique<Settings>(task.settings);
    if (task.plugin->build.empty()) settings->set("data version", data_version);
    return settings;
}

/// For a task that does not list its words. A split of over 20,000 examples is read until that
/// many in a row bring no new word. Unless answers are `sequences`, a label of training is one
/// word.
void add_sampled_words(const Dataset& data, bool sequences, Lexicon& lexicon) {
    constexpr std::int64_t enough_without_news = 20000;
    std::set<std::string, std::less<>> words;
    const auto add_word = [&](std::string_view word) {
        if (!words.contains(word)) words.emplace(word);
    };
    const auto add_text = [&](std::string_view text) {
        std::ranges::for_each(split_words(text, WordBreaks::unicode), add_word);
    };
    for (const Split& split : data.splits()) {
        // A label of a test must not become a token, or it would change how training is read.
        const bool whole_labels =
            !sequences && (split.role == Role::train || data.find(Role::train) == nullptr);
        const auto add_label = [&](std::string_view label) {
            return whole_labels ? add_word(label) : add_text(label);
        };
        const Permutation order(split.examples, Random(0));
        for (std::int64_t rank = 0, without_news = 0;
             rank < split.examples && (data.reads_files() || without_news < enough_without_news);
             ++rank) {
            const std::size_t known = words.size();
            const Example example = data.bare_example(split, order(rank));
            add_text(example.context);
            for (const Question& question : example.questions) {
                add_text(question.prompt);
                add_text(question.scratchpad.value_or(""));
                add_label(question.answer);
                std::ranges::for_each(question.choices, add_label);
            }
            // A sequence with a target at each position is worth several examples.
            const std::int64_t worth =
                example.questions[0].after
                    ? std::min<std::int64_t>(std::ssize(example.questions), 10)
                    : 1;
            without_news = words.size() > known ? 0 : without_news + worth;
        }
    }
    for (const auto* listed : {&lexicon.words, &lexicon.phrases}) {
        for (const std::string& word : *listed) words.erase(word);
    }
    lexicon.words.insert(lexicon.words.end(), words.begin(), words.end());
}

Example checked(Example example, const Split& split, std::int64_t index) {
    const auto refuse = [&](std::string_view fault) {
        throw std::runtime_error(fmt::format("example {} of {} has {}", index, split.name, fault));
    };
    const std::int64_t count = std::ssize(example.questions);
    if (split.uneven && (count == 0 || count > Split::most_uneven))
        refuse(fmt::format("{} questions; it needs 1 to {}", count, Split::most_uneven));
    if (!split.uneven && count != split.questions_per_example) {
        refuse(
            fmt::format("{} questions, but the split declares {}. If the number varies, set uneven",
                        count, split.questions_per_example));
    }
    for (const Question& question : example.questions) {
        if (question.answer.empty()) refuse("a question without an answer");
        if (question.after > example.context.size())
            refuse("a question after the end of its context");
        for (const Rule& rule : question.rules) {
            if (rule.kind == RuleKind::rival && rule.answers.size() != 1)
                refuse("a rival that does not give exactly one answer");
        }
    }
    return example;
}

}  // namespace

Dataset::Dataset(const Component& task, std::uint64_t seed, std::int64_t data_version,
                 bool sequences)
    : plugin_(task.plugin),
      sequences_(sequences),
      settings_(settings_for(task, data_version)),
      tasks_([&] {
          std::vector<Dataset> tasks;
          tasks.reserve(task.tasks.size());
          // With one seed, a task holds out the same in a mixture as by itself.
          for (const Component& part : task.tasks)
              tasks.emplace_back(part, seed, data_version, sequences);
          return tasks;
      }()),
      task_(!tasks_.empty()
                ? std::make_unique<Mixture>(task.tasks, tasks_)
                : call_plugin(label(), "setting up",
                              [&] {
                                  return plugin_->factories->task({*settings_, seed, share_folder(),
                                                                   sequences, python_program()});
                              })),
      splits_(ask("listing its splits", checked_splits, !tasks_.empty())) {}

const Split* Dataset::find(Role role) const {
    const auto found = std::ranges::find(splits_, role, &Split::role);
    return found == splits_.end() ? nullptr : &*found;
}

const Mixture* Dataset::mixture() const {
    return tasks_.empty() ? nullptr : static_cast<const Mixture*>(task_.get());
}

std::vector<const Split*> Dataset::all(Role role) const {
    std::vector<const Split*> found;
    for (const Split& split : splits_) {
        if (split.role == role) found.push_back(&split);
    }
    return found;
}

const Split* Dataset::find_beside(const Split& other, Role role) const {
    for (const Split* split : all(role)) {
        if (mixture() == nullptr ||
            mixture()->source_of(*split).data == mixture()->source_of(other).data)
            return split;
    }
    return nullptr;
}

double Dataset::weight_of(const Split& split) const {
    return mixture() != nullptr ? mixture()->source_of(split).weight : 1;
}

bool Dataset::reads_files(const Split& split) const {
    return mixture() != nullptr ? mixture()->source_of(split)->reads_files() : reads_files();
}

const Split& Dataset::named(const std::string& name, const std::string& origin) const {
    std::vector<std::string> names;
    for (const Split& split : splits_) {
        if (split.name == name) return split;
        names.push_back(split.name);
    }
    throw InputError(fmt::format("{}: the task has no split '{}'; it has {}", origin, name,
                                 fmt::join(names, ", ")));
}

Lexicon Dataset::lexicon() const {
    Lexicon lexicon = ask("listing its words", &Task::lexicon);
    if (lexicon.sampled) add_sampled_words(*this, sequences_, lexicon);
    return lexicon;
}

Example Dataset::example(const Split& split, std::int64_t index) const {
    return call_plugin(label(), "making an example",
                       [&] { return checked(task_->example(split, index), split, index); });
}

Example Dataset::bare_example(const Split& split, std::int64_t index) const {
    return call_plugin(label(), "making an example",
                       [&] { return checked(task_->bare_example(split, index), split, index); });
}

std::vector<Example> Dataset::bare_examples_at(const Split& split,
                                               std::span<const std::int64_t> indices) const {
    return call_plugin(label(), "making an example", [&] {
        std::vector<Example> examples = task_->bare_examples(split, indices);
        for (std::size_t at = 0; at < indices.size(); ++at)
            examples[at] = checked(std::move(examples.at(at)), split, indices[at]);
        return examples;
    });
}

std::string Dataset::cluster(const Split& split, std::int64_t index, const Example& example,
                             const Question& question) const {
    return ask("naming a story", cluster_of, split, index, example, question);
}

bool Dataset::has_scratchpads() const {
    const Split* split = find(Role::train);
    return bare_example(split != nullptr ? *split : splits_[0], 0)
        .questions[0]
        .scratchpad.has_value();
}

std::optional<std::string> Dataset::trained_part(const Split& split, const Dataset& trained) const {
    if (mixture() != nullptr) {
        const Mixture::Source& source = mixture()->source_of(split);
        return source.data->trained_part(source.split, trained);
    }
    if (trained.mixture() != nullptr) {
        std::optional<std::string> found;
        for (const Split* training : trained.all(Role::train)) {
            const auto part = trained_part(split, *trained.mixture()->source_of(*training).data);
            if (part && found.value_or("").empty()) found = part;
        }
        return found;
    }
    const Task &own = task_->innermost(), &other = trained.task().innermost();
    if (typeid(own) != typeid(other)) return std::nullopt;
    return ask("comparing with its training", &Task::trained_part, split, other);
}

std::vector<std::string> Dataset::side_checksums() const {
    auto files = ask("listing its files", &Task::side_files);
    for (std::string& file : files) file = checksum_now(file);
    return files;
}

std::int64_t examples_for(const Split& split, std::int64_t questions) {
    return questions == 0 ? split.examples
                          : std::clamp<std::int64_t>(questions / split.questions_per_example, 1,
                                                     split.examples);
}

Example cut_to(std::int64_t questions, const Split& split, Example example) {
    // The first positions of a sequence are no fair sample of it.
    if (questions > 0 && questions < split.questions_per_example && !split.uneven &&
        !example.questions[0].after)
        example.questions.resize(questions);
    return example;
}

std::vector<Stream> training_streams(const Dataset& data, const TrainOptions& train) {
    const std::vector<const Split*> splits = data.all(Role::train);
    double total = 0, so_far = 0;
    for (const Split* split : splits) total += data.weight_of(*split);
    std::vector<Stream> streams;
    std::int64_t given = 0;
    for (const Split* split : splits) {
        so_far += data.weight_of(*split);
        const std::int64_t end =
            std::llround(static_cast<double>(train.batch_size) * so_far / total);
        if (end == given) {
            train.given.reject(
                "batch_size",
                fmt::format("leaves no question of a step for {}; raise it, or that task's weight",
                            split->name));
        }
        streams.push_back({split, end - std::exchange(given, end)});
    }
    return streams;
}

Random training_order(const RunSpec& spec, std::int64_t earlier_steps) {
    const Random order(spec.seed_for("order"));
    return earlier_steps == 0 ? order : order.stream("after").stream(earlier_steps);
}

std::int64_t training_index(const Split& split, const Random& order, std::int64_t slot) {
    return Permutation(split.examples, order.stream(slot / split.examples))(slot % split.examples);
}

}  // namespace tomnn::host
