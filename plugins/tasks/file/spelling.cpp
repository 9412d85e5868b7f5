// Makes one text of those that people read as one.

#include "loading.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace data_file {
namespace {

template <class Visit>
void each_rule_answer(Item& item, const Visit& visit) {
    tomnn::Question& question = item.example.questions[0];
    for (auto& [rule, answer] : question.baselines) visit(answer);
    for (tomnn::Rule& rule : question.rules) std::ranges::for_each(rule.answers, visit);
}

/// A written answer of several words, or one taken from the question, may be about letter case.
bool is_label(const Item& item, bool sequences) {
    const tomnn::Question& question = item.example.questions[0];
    if (!sequences || !question.choices.empty()) return true;
    return question.answer.size() > 1 &&
           std::ranges::none_of(question.answer, tomnn::is_space_byte) &&
           tomnn::case_folded(item.example.context + " " + question.prompt)
                   .find(tomnn::case_folded(question.answer)) == std::string::npos;
}

void refuse_twin_choices(const tomnn::Question& question, const std::string& file) {
    std::map<std::string, const std::string*> spellings;
    for (const std::string& choice : question.choices) {
        const std::string& first =
            *spellings.emplace(tomnn::case_folded(choice), &choice).first->second;
        if (first == choice) continue;
        throw tomnn::InputError(fmt::format(
            "{}: the question '{:.60}' has the choices '{:.60}' and '{:.60}', which differ only in "
            "letter case; keep one or, if they are two labels, set task.case_sensitive = true",
            file, question.prompt, first, choice));
    }
}

}  // namespace

void normalize(Item& item) {
    const auto to_nfc = [](std::string& text) { text = tomnn::to_nfc(text); };
    tomnn::Question& question = item.example.questions[0];
    for (std::string* text :
         {&item.example.context, &item.story, &question.prompt, &question.answer})
        to_nfc(*text);
    std::ranges::for_each(question.choices, to_nfc);
    each_rule_answer(item, to_nfc);
    for (auto& [name, value] : question.tags) {
        to_nfc(name);
        if (auto* text = std::get_if<std::string>(&value)) to_nfc(*text);
    }
}

void merge_labels(std::vector<Items>& of_inputs, const std::vector<Input>& inputs,
                  Sameness sameness, bool sequences) {
    const auto key_of = [&](const std::string& label) {
        const std::string number = sameness.whole_numbers ? tomnn::plain_number(label) : "";
        if (!number.empty() && number.find('.') == number.npos && label.starts_with(number + "."))
            return std::string(number);
        return sameness.letter_case ? tomnn::case_folded(label) : label;
    };
    std::unordered_map<std::string, std::string> spellings;
    const auto merge = [&](std::string& label) {
        label = spellings.try_emplace(key_of(label), label).first->second;
    };
    for (std::size_t input = 0; input < of_inputs.size(); ++input) {
        for (Item& item : of_inputs[input]) {
            if (!is_label(item, sequences)) continue;
            tomnn::Question& question = item.example.questions[0];
            if (sameness.letter_case) refuse_twin_choices(question, inputs[input].path);
            // A question that offers both 1 and 1.0 is about the difference.
            std::map<std::string, std::string_view> offered;
            if (std::ranges::any_of(question.choices, [&](const std::string& choice) {
                    return offered.emplace(key_of(choice), choice).first->second != choice;
                }))
                continue;
            std::ranges::for_each(question.choices, merge);
            merge(question.answer);
            each_rule_answer(item, merge);
        }
    }
}

}  // namespace data_file
