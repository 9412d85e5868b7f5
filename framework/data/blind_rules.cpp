#include "data/blind_rules.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tomnn::host {
namespace {

using Texts = std::vector<std::string>;

/// Those of `choices` that have the highest count.
Texts most_counted(const Texts& choices, const AnswerCounts& counts) {
    Texts best;
    std::int64_t most = 1;
    for (const std::string& choice : choices) {
        const auto found = counts.find(choice);
        if (found == counts.end() || found->second < most) continue;
        if (found->second > most) best.clear();
        most = found->second;
        if (std::ranges::count(best, choice) == 0) best.push_back(choice);
    }
    return best;
}

}  // namespace

AnswerCounts training_answers(const Dataset& data) {
    AnswerCounts counts;
    for (const Split* split : data.all(Role::train)) {
        for (const Example& example : data.bare_examples(
                 *split, examples_for(*split, data.reads_files(*split) ? 0 : 4096))) {
            for (const Question& question : example.questions) ++counts[question.answer];
        }
    }
    return counts;
}

BlindRules::BlindRules(const AnswerCounts& trained) : trained_(&trained) {
    // Of equals the first in the alphabet, since the order of the table is the library's.
    const auto best = std::ranges::min_element(trained, {}, [](const auto& item) {
        return std::pair<std::int64_t, std::string_view>(-item.second, item.first);
    });
    if (best != trained.end()) commonest_in_training_ = best->first;
}

void BlindRules::count(const Question& question) {
    const Texts& choices = question.choices;
    lengths_differ_ |= !answers_.empty() && choices.size() != by_position_.size();
    const std::int64_t so_far = ++answers_[question.answer];
    if (commonest_.empty() || so_far > answers_.at(commonest_)) commonest_ = question.answer;
    by_position_.resize(std::max(by_position_.size(), choices.size()));
    for (std::size_t at = 0; at < choices.size(); ++at) {
        if (choices[at] == question.answer && ++by_position_[at] > by_position_[best_position_])
            best_position_ = at;
    }
}

void BlindRules::add_to(Question& question) const {
    const Texts& choices = question.choices;
    question.rules.reserve(question.rules.size() + 4 +
                           std::min(listed_positions, by_position_.size()));
    const auto add = [&](std::string name, Texts guess) {
        const auto is_taken = [&](const Rule& rule) {
            return rule.kind == RuleKind::shortcut && rule.name == name;
        };
        if (std::ranges::count(question.baselines, name, &RuleAnswers::value_type::first) == 0 &&
            std::ranges::none_of(question.rules, is_taken))
            question.rules.push_back({std::move(name), std::move(guess)});
    };
    if (!trained_->empty()) {
        add("commonest_in_training",
            choices.empty() ? Texts{commonest_in_training_} : most_counted(choices, *trained_));
    }
    const bool offered = choices.empty() || std::ranges::count(choices, commonest_) > 0;
    add("commonest_answer", offered ? Texts{commonest_} : Texts());
    const auto add_position = [&](std::size_t at) {
        add(fmt::format("choice_{}", at + 1), at < choices.size() ? Texts{choices[at]} : Texts());
    };
    for (std::size_t at = 0; at < std::min(listed_positions, by_position_.size()); ++at)
        add_position(at);
    if (best_position_ >= listed_positions) add_position(best_position_);
    if (lengths_differ_) add("last_choice", choices.empty() ? Texts() : Texts{choices.back()});
}

}  // namespace tomnn::host
