#include "advice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "record_fields.hpp"
#include "tomnn/file_sets.hpp"
#include "tomnn/text.hpp"

namespace data_file {
namespace {

using Names = std::vector<std::string>;

const Names prompt_names{"prompt",      "question", "query",    "problem",
                         "instruction", "input",    "inputs",   "stem",
                         "hypothesis",  "commands", "source",   "src",
                         "sentence",    "text",     "messages", "conversations"};
const Names answer_names{"answer",   "answerKey", "answers",  "label",
                         "gold",     "target",    "targets",  "target_scores",
                         "output",   "actions",   "tgt",      "completion",
                         "response", "solution",  "messages", "conversations"};
const Names context_names{"context", "story",     "passage", "narrative",
                          "article", "paragraph", "premise"};
const Names choices_names{"choices", "options", "endings", "candidates"};

std::string to_add(const Names& lines) {
    return lines.empty() ? "" : fmt::format("\nAdd to [task]:\n    {}", fmt::join(lines, "\n    "));
}

/// The path to the first of `names` that the record has, at its top or one level down.
std::string likeliest(const Json& record, const Names& names, bool may_be_object = false) {
    for (const std::string& name : names) {
        const auto value = field_of(record, name, "");
        if (!value) continue;
        if (may_be_object || !value->is_object() || std::ranges::all_of(*value, &Json::is_number))
            return name;
        for (const char* inner : {"stem", "text", "value"}) {
            if (value->contains(inner)) return name + "." + inner;
        }
    }
    for (const auto& [key, value] : record.items()) {
        for (const std::string& name : names) {
            if (value.is_object() && has_field(value, name)) return fmt::format("{}.{}", key, name);
        }
    }
    return "";
}

/// The path to a list of questions, which are added to `record`.
std::string open_questions(Json& record) {
    for (const auto& [key, value] : record.items()) {
        if (!value.is_array() || value.empty() || !value[0].is_object()) continue;
        Json inner = value[0];
        const std::string deeper =
            likeliest(inner, answer_names).empty() ? open_questions(inner) : "";
        if (likeliest(inner, answer_names).empty()) continue;
        std::string path = deeper.empty() ? key : fmt::format("{}.{}", key, deeper);
        record.update(inner);
        return path;
    }
    return "";
}

/// Such as option1 and option2, or A, B and C.
Names choice_columns_of(const Json& record) {
    Names columns;
    for (const auto& [key, value] : record.items()) {
        const std::string stem =
            tomnn::lower_case(key.substr(0, key.find_last_not_of('_', key.size() - 2) + 1));
        const bool numbered = !key.empty() && (tomnn::is_digit_byte(key.back()) ||
                                               (key.back() >= 'A' && key.back() <= 'H') ||
                                               key.find('_') == key.size() - 2);
        if (numbered &&
            (key.size() == 1 ||
             std::ranges::count(Names{"option", "choice", "answer", "ending", "sol"}, stem) > 0))
            columns.push_back(key);
    }
    return columns.size() > 1 ? columns : Names();
}

}  // namespace

std::string advice_on_fields(const Json& given, const Fields& fields) {
    Json record = given;
    Names lines;
    const auto set = [&](std::string_view option, const tomnn::Value& value) {
        lines.push_back(fmt::format("{} = {}", option, tomnn::to_toml(value)));
    };
    const auto lacks = [&](const std::string& name) { return !field_of(record, name, ""); };
    if (fields.questions.empty() && likeliest(record, answer_names).empty()) {
        if (const std::string path = open_questions(record); !path.empty())
            set("questions_field", path);
    }
    if (!fields.context.empty() && lacks(fields.context))
        set("context_field", likeliest(record, context_names));
    for (const auto& [option, name, names] :
         {std::tuple("prompt_field", fields.prompt, prompt_names),
          std::tuple("answer_field", fields.answer, answer_names)}) {
        if (lacks(name) && !likeliest(record, names).empty()) set(option, likeliest(record, names));
    }
    if (!fields.choices.empty() && lacks(fields.choices)) {
        const std::string field = likeliest(record, choices_names, /*may_be_object=*/true);
        const Names columns = choice_columns_of(record);
        if (!field.empty() || !columns.empty())
            set("choices_field", field.empty() ? tomnn::Value(columns) : field);
    }
    return to_add(lines);
}

std::string advice_on_lines(const std::string& file, std::string_view text) {
    const std::string_view line = tomnn::trim(text).substr(0, tomnn::trim(text).find('\n'));
    if (line.starts_with("IN: ") && line.find(" OUT: ") != line.npos)
        return to_add({"line_pattern = 'IN: (?<prompt>.*) OUT: (?<answer>.*)'"});
    for (const char* suffix :
         {".tgt", ".trg", ".target", ".out", ".labels", "-labels.lst", "/labels.txt"}) {
        const std::filesystem::path twin = tomnn::twin_of(file, suffix);
        if (std::error_code error; twin != file && exists(twin, error))
            return to_add({fmt::format("answers_suffix = \"{}\"", suffix)});
    }
    for (const char* mark : {" -> ", " => ", " = "}) {
        if (line.find(mark) != line.npos && !line.starts_with('{') && !line.starts_with('['))
            return to_add({fmt::format("line_pattern = '(?<prompt>.*){}(?<answer>.*)'", mark)});
    }
    return "";
}

std::string advice_on_answers(const Items& items) {
    for (const auto& [mark, pattern] :
         {std::pair("#### ", "#### (.*)"),
          std::pair("\\boxed{", R"(\\boxed\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\})")}) {
        const auto is_worked = [&](const Item& item) {
            const tomnn::Question& question = item.example.questions[0];
            const std::size_t at = question.answer.find(mark);
            return question.choices.empty() && at != std::string::npos && at > 0 &&
                   question.answer[at - 1] != '#';
        };
        if (10 * std::ranges::count_if(items, is_worked) > 9 * std::ssize(items))
            return to_add({fmt::format("answer_pattern = '{}'", pattern)});
    }
    return "";
}

}  // namespace data_file
