#include "data/data.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "system/blame.hpp"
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

template <class Rules>
std::vector<Rules> one_for_each_question(std::vector<Rules> rules, const Split& split) {
    if (std::ssize(rules) == split.questions_per_example) return rules;
    throw std::runtime_error(
        fmt::format("it gave {} lists for the {} questions of an example of {}", rules.size(),
                    split.questions_per_example, split.name));
}

}  // namespace

Data::Data(const Component& task, std::uint64_t seed, std::int64_t data_version, bool sequences)
    : plugin_(task.plugin),
      task_(blaming(label(), "setting up",
                    [&] {
                        return plugin_->factories->task(
                            {task.settings, seed, share_folder(), data_version, sequences});
                    })),
      bare_(dynamic_cast<const BareExamples*>(task_.get())),
      guessing_(dynamic_cast<const Guessing*>(task_.get())),
      rivals_(dynamic_cast<const Rivals*>(task_.get())),
      outside_(dynamic_cast<const OutsideData*>(task_.get())),
      scratchpads_(dynamic_cast<const Scratchpads*>(task_.get())),
      splits_(blaming(label(), "listing its splits", [&] { return checked_splits(*task_); })) {
    if (scratchpads_ != nullptr && !scratchpads_->has_scratchpads()) scratchpads_ = nullptr;
}

const Split* Data::find(Role role) const {
    const auto found = std::ranges::find(splits_, role, &Split::role);
    return found == splits_.end() ? nullptr : &*found;
}

const Split& Data::named(const std::string& name, const std::string& origin) const {
    std::vector<std::string> names;
    for (const Split& split : splits_) {
        if (split.name == name) return split;
        names.push_back(split.name);
    }
    throw InputError(fmt::format("{}: the task has no split '{}'; it has {}", origin, name,
                                 fmt::join(names, ", ")));
}

Lexicon Data::lexicon() const {
    return blaming(label(), "listing its words", [&] { return task_->lexicon(); });
}

Tags Data::facts() const {
    return blaming(label(), "listing its facts", [&] { return task_->facts(); });
}

std::vector<Exhibit> Data::exhibits() const {
    const auto* able = dynamic_cast<const Exhibits*>(task_.get());
    if (able == nullptr) return {};
    return blaming(label(), "drawing its exhibits", [&] { return able->exhibits(); });
}

Example Data::example(const Split& split, std::int64_t index) const {
    return blaming(label(), "making an example",
                   [&] { return checked(task_->example(split, index), split, index); });
}

Example Data::bare_example(const Split& split, std::int64_t index) const {
    if (bare_ == nullptr) return example(split, index);
    return blaming(label(), "making an example",
                   [&] { return checked(bare_->bare_example(split, index), split, index); });
}

Example Data::checked(Example example, const Split& split, std::int64_t index) {
    if (std::ssize(example.questions) != split.questions_per_example) {
        throw std::runtime_error(
            fmt::format("example {} of {} has {} questions, but the split declares {}", index,
                        split.name, example.questions.size(), split.questions_per_example));
    }
    if (std::ranges::any_of(example.questions,
                            [](const Question& question) { return question.answer.empty(); })) {
        throw std::runtime_error(
            fmt::format("example {} of {} has a question without an answer", index, split.name));
    }
    return example;
}

std::string Data::cluster(const Split& split, std::int64_t index, const Example& example,
                          const Question& question) const {
    return blaming(label(), "naming a story",
                   [&] { return cluster_of(*task_, split, index, example, question); });
}

std::vector<Guesses> Data::guesses(const Split& split, std::int64_t index) const {
    if (guessing_ == nullptr) return std::vector<Guesses>(split.questions_per_example);
    return blaming(label(), "applying its simple rules",
                   [&] { return one_for_each_question(guessing_->guesses(split, index), split); });
}

std::vector<RuleAnswers> Data::rivals(const Split& split, std::int64_t index) const {
    if (rivals_ == nullptr) return std::vector<RuleAnswers>(split.questions_per_example);
    return blaming(label(), "applying its rival rules",
                   [&] { return one_for_each_question(rivals_->rivals(split, index), split); });
}

std::vector<std::string> Data::scratchpads(const Split& split, std::int64_t index) const {
    if (scratchpads_ == nullptr) return {};
    return blaming(label(), "writing a scratchpad", [&] {
        return one_for_each_question(scratchpads_->scratchpads(split, index), split);
    });
}

SplitNote Data::note(const Split& split) const {
    const auto* able = dynamic_cast<const SplitNotes*>(task_.get());
    if (able == nullptr) return {};
    return blaming(label(), "describing a split", [&] { return able->note(split); });
}

std::map<std::string, std::string> Data::captions() const {
    const auto* able = dynamic_cast<const SplitNotes*>(task_.get());
    if (able == nullptr) return {};
    return blaming(label(), "writing captions", [&] { return able->captions(); });
}

bool Data::open_ended(const Split& split, std::int64_t index) const {
    return outside_ != nullptr && blaming(label(), "making an example",
                                          [&] { return outside_->open_ended(split, index); });
}

Guesses Data::rules_among(const Split& split, std::int64_t index,
                          const std::vector<std::string>& choices) const {
    if (outside_ == nullptr) return {};
    return blaming(label(), "applying its simple rules",
                   [&] { return outside_->rules_among(split, index, choices); });
}

std::optional<std::string> Data::trained_part(const Split& split, const Data& trained) const {
    if (!holds_out() || label() != trained.label()) return std::nullopt;
    return blaming(label(), "comparing with its training", [&] {
        return dynamic_cast<const HoldsOut&>(*task_).trained_part(split, trained.task());
    });
}

std::vector<std::string> Data::side_checksums() const {
    if (outside_ == nullptr) return {};
    auto files = blaming(label(), "listing its files", [&] { return outside_->side_files(); });
    for (std::string& file : files) file = checksum_now(file);
    return files;
}

void Data::each_example(const Split& split, std::int64_t count, const Visit& visit) const {
    each_of_sample(&Data::example, split, count, visit);
}

void Data::each_bare_example(const Split& split, std::int64_t count, const Visit& visit) const {
    each_of_sample(&Data::bare_example, split, count, visit);
}

void Data::each_of_sample(Make make, const Split& split, std::int64_t count,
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
