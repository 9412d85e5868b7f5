#include "data/dataset.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "data/sampled_words.hpp"
#include "system/plugin_call.hpp"
#include "tomnn/questions.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

std::vector<Split> checked_splits(const Task& task) {
    std::vector<Split> splits = task.splits();
    std::set<std::string> names;
    for (const Split& split : splits) {
        const bool plain = std::ranges::all_of(
            split.name, [](char byte) { return byte == '-' || (byte > 0 && is_word_byte(byte)); });
        if (!plain || split.name.empty() || !names.insert(split.name).second) {
            throw std::runtime_error(fmt::format(
                "the split name '{}' is used twice, or is not letters, digits, '_' and '-'",
                split.name));
        }
        std::int64_t questions = 0;
        if (split.examples < 1 || split.questions_per_example < 1 ||
            __builtin_mul_overflow(split.examples, split.questions_per_example, &questions)) {
            throw std::runtime_error(
                fmt::format("split {} has no questions, or more than 2^63", split.name));
        }
    }
    for (const Role role : {Role::train, Role::validation}) {
        if (std::ranges::count(splits, role, &Split::role) > 1) {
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

}  // namespace

Dataset::Dataset(const Component& task, std::uint64_t seed, std::int64_t data_version,
                 bool sequences)
    : plugin_(task.plugin),
      sequences_(sequences),
      settings_(settings_for(task, data_version)),
      task_(call_plugin(
          label(), "setting up",
          [&] { return plugin_->factories->task({*settings_, seed, share_folder(), sequences}); })),
      splits_(call_plugin(label(), "listing its splits", [&] { return checked_splits(*task_); })) {}

const Split* Dataset::find(Role role) const {
    const auto found = std::ranges::find(splits_, role, &Split::role);
    return found == splits_.end() ? nullptr : &*found;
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
    Lexicon lexicon = call_plugin(label(), "listing its words", [&] { return task_->lexicon(); });
    if (lexicon.sampled) add_sampled_words(*this, sequences_, lexicon);
    return lexicon;
}

std::vector<std::string> Dataset::test_words() const {
    return call_plugin(label(), "listing its words", [&] { return task_->lexicon().test_words; });
}

Tags Dataset::facts() const {
    return call_plugin(label(), "listing its facts", [&] { return task_->facts(); });
}

std::vector<Exhibit> Dataset::exhibits() const {
    return call_plugin(label(), "drawing its exhibits", [&] { return task_->exhibits(); });
}

Example Dataset::example(const Split& split, std::int64_t index) const {
    return call_plugin(label(), "making an example",
                       [&] { return checked(task_->example(split, index), split, index); });
}

Example Dataset::bare_example(const Split& split, std::int64_t index) const {
    return call_plugin(label(), "making an example",
                       [&] { return checked(task_->bare_example(split, index), split, index); });
}

Example Dataset::checked(Example example, const Split& split, std::int64_t index) {
    if (std::ssize(example.questions) != split.questions_per_example) {
        throw std::runtime_error(
            fmt::format("example {} of {} has {} questions, but the split declares {}", index,
                        split.name, example.questions.size(), split.questions_per_example));
    }
    const auto is_vague_rival = [](const Rule& rule) {
        return rule.kind == RuleKind::rival && rule.answers.size() != 1;
    };
    for (const Question& question : example.questions) {
        if (!question.answer.empty() && std::ranges::none_of(question.rules, is_vague_rival))
            continue;
        throw std::runtime_error(
            fmt::format("example {} of {} has {}", index, split.name,
                        question.answer.empty() ? "a question without an answer"
                                                : "a rival that does not give exactly one answer"));
    }
    return example;
}

std::string Dataset::cluster(const Split& split, std::int64_t index, const Example& example,
                             const Question& question) const {
    return call_plugin(label(), "naming a story",
                       [&] { return cluster_of(*task_, split, index, example, question); });
}

bool Dataset::has_scratchpads() const {
    const Split* split = find(Role::train);
    return bare_example(split != nullptr ? *split : splits_[0], 0)
        .questions[0]
        .scratchpad.has_value();
}

std::map<std::string, std::string> Dataset::captions() const {
    return call_plugin(label(), "writing captions", [&] { return task_->captions(); });
}

std::vector<Rule> Dataset::rules_among(const Split& split, std::int64_t index,
                                       const std::vector<std::string>& choices) const {
    return call_plugin(label(), "applying its shortcuts",
                       [&] { return task_->rules_among(split, index, choices); });
}

std::optional<std::string> Dataset::trained_part(const Split& split, const Dataset& trained) const {
    const Task &own = task_->innermost(), &other = trained.task().innermost();
    if (typeid(own) != typeid(other)) return std::nullopt;
    return call_plugin(label(), "comparing with its training",
                       [&] { return task_->trained_part(split, other); });
}

std::vector<std::string> Dataset::side_checksums() const {
    auto files = call_plugin(label(), "listing its files", [&] { return task_->side_files(); });
    for (std::string& file : files) file = checksum_now(file);
    return files;
}

void Dataset::each_example(const Split& split, std::int64_t count, const Visit& visit) const {
    each_of_sample(&Dataset::example, split, count, visit);
}

void Dataset::each_bare_example(const Split& split, std::int64_t count, const Visit& visit) const {
    each_of_sample(&Dataset::bare_example, split, count, visit);
}

void Dataset::each_of_sample(Make make, const Split& split, std::int64_t count,
                             const Visit& visit) const {
    count = std::min(count, split.examples);
    const auto index_at = sample_of(*task_, split, count);
    for (std::int64_t rank = 0; rank < count; ++rank) {
        const std::int64_t index = index_at(rank);
        Example next = (this->*make)(split, index);
        visit(index, next);
    }
}

std::int64_t examples_for(const Split& split, std::int64_t questions) {
    return questions == 0 ? split.examples
                          : std::clamp<std::int64_t>(questions / split.questions_per_example, 1,
                                                     split.examples);
}

std::int64_t questions_of_each(const Split& split, std::int64_t questions) {
    return questions == 0 ? split.questions_per_example
                          : std::min(questions, split.questions_per_example);
}

Random training_order(const RunSpec& spec, std::int64_t earlier_steps) {
    const Random order(spec.seed_for("order"));
    return earlier_steps == 0 ? order : order.stream("after").stream(earlier_steps);
}

std::int64_t training_index(const Split& split, const Random& order, std::int64_t slot) {
    return Permutation(split.examples, order.stream(slot / split.examples))(slot % split.examples);
}

}  // namespace tomnn::host
