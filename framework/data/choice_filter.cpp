#include "data/choice_filter.hpp"
#include "tomnn/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace tomnn::host {
namespace {

bool answer_is_outside(const Question& question) {
    return !question.choices.empty() &&
           std::ranges::find(question.choices, question.answer) == question.choices.end();
}

bool may_point(const Question& question, const std::string& kind) {
    for (std::size_t at = 0; at < question.choices.size(); ++at) {
        const bool points =
            kind == "letter"
                ? question.answer.size() <= 3 && at < 26 &&
                      lower_case(question.answer).find(static_cast<char>('a' + at)) !=
                          std::string::npos
                : plain_number(question.answer) == std::to_string(kind == "number" ? at + 1 : at);
        if (points) return true;
    }
    return question.choices.empty();
}

}  // namespace

ChoiceFilter::ChoiceFilter(const Vocabulary& vocabulary, const std::vector<std::int64_t>& unoffered)
    : vocabulary_(&vocabulary), unoffered_(vocabulary.size()) {
    unoffered_[Vocabulary::unknown] = true;
    for (const std::int64_t id : unoffered) unoffered_.at(id) = true;
}

std::int64_t ChoiceFilter::id_of(std::string_view choice) const {
    if (!vocabulary_->sequences()) return vocabulary_->id(choice);
    std::vector<std::int64_t> ids;
    vocabulary_->encode(choice, ids);
    if (ids.empty()) return Vocabulary::unknown;
    return std::ranges::max(ids, {}, [&](std::int64_t id) {
        return std::pair<bool, bool>(id == Vocabulary::unknown, unoffered_[id]);
    });
}

std::vector<std::string_view> ChoiceFilter::unscorable_choices(const Question& question) const {
    if (vocabulary_ == nullptr) return {};
    const std::int64_t answer = id_of(question.answer);
    std::vector<std::string_view> found;
    for (const std::string& choice : question.choices) {
        if (is_unscorable(id_of(choice), answer)) found.push_back(choice);
    }
    std::ranges::sort(found);
    found.erase(std::ranges::unique(found).begin(), found.end());
    return found;
}

bool ChoiceFilter::is_fair(const Question& question) const {
    if (answer_is_outside(question)) return false;
    return unscorable_choices(question).empty() || id_of(question.answer) == Vocabulary::unknown;
}

void ChoiceFilter::require_answerable(const Split& split, const Example& example) const {
    if (vocabulary_ == nullptr || vocabulary_->sequences()) return;
    for (const Question& question : example.questions) {
        if (!question.choices.empty() || question.after) continue;
        throw InputError(fmt::format(
            "split {} has a question without choices, so the model must write its answer; "
            "train it with vocabulary.answers = \"sequence\"",
            split.name));
    }
}

Example ChoiceFilter::filter(Example example) const {
    if (vocabulary_ == nullptr) return example;
    for (Question& question : example.questions) {
        if (!question.open_ended) continue;
        const std::int64_t answer = id_of(question.answer);
        const auto is_unscorable_choice = [&](const std::string& choice) {
            return is_unscorable(id_of(choice), answer);
        };
        if (answer != Vocabulary::unknown &&
            std::ssize(question.choices) -
                    std::ranges::count_if(question.choices, is_unscorable_choice) >=
                2) {
            std::erase_if(question.choices, is_unscorable_choice);
        }
    }
    return example;
}

void UnscorableCounts::add(const Question& question) {
    ++questions;
    if (choice_filter_->is_fair(question)) return;
    if (answer_is_outside(question)) {
        ++outside;
        return;
    }
    ++with_unscorable_choice;
    for (const std::string_view word : choice_filter_->unscorable_choices(question))
        ++unscorable_choices[std::string(word)];
}

void UnscorableCounts::add(const Example& example) {
    for (const Question& question : example.questions) add(question);
}

std::vector<std::string> UnscorableCounts::summaries() const {
    std::vector<std::string> lines;
    if (outside > 0) {
        lines.push_back(fmt::format(
            "{} of {} answers are not among their choices, so those questions are left out",
            outside, questions));
    }
    if (with_unscorable_choice > 0) {
        lines.push_back(fmt::format(
            "{} of {} questions have a choice that the model cannot name, and are left out: {}",
            with_unscorable_choice, questions, commonest_words(unscorable_choices)));
    }
    return lines;
}

void require_answers_among_choices(const Dataset& data, const Split& split) {
    std::int64_t questions = 0, outside = 0;
    std::string first;
    std::set<std::string> kinds{"index", "letter", "number"};  // of pointer that all answers may be
    for (const Example& example :
         data.bare_examples(split, data.reads_files(split) ? 20000 : examples_for(split, 256))) {
        for (const Question& question : example.questions) {
            ++questions;
            std::erase_if(kinds,
                          [&](const std::string& kind) { return !may_point(question, kind); });
            if (!answer_is_outside(question) || outside++ > 0) continue;
            first = fmt::format("'{:.60}' is not one of: {:.120}", question.answer,
                                fmt::to_string(fmt::join(question.choices, ", ")));
        }
    }
    if (2 * outside <= questions) return;
    std::string advice = ", or, if they point at one, set task.answer_is";
    for (const std::string& kind : kinds)
        advice += fmt::format("{}\n    answer_is = \"{}\"",
                              kind == *kinds.begin() ? ":" : "   # from 0; or from 1:", kind);
    throw InputError(fmt::format(
        "split {}: {} of {} answers are not among their choices; for one, {}. Spell each as its "
        "choice is spelt{}",
        split.name, outside, questions, first, data.reads_files(split) ? advice : ""));
}

}  // namespace tomnn::host
