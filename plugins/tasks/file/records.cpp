#include "records.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "choices.hpp"
#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace data_file {
namespace {

using tomnn::InputError;

/// An empty text keeps the place of a choice that was left blank.
struct Choices {
    std::vector<std::string> texts;
    std::vector<std::string> columns = {};  // their names, if they have any
};

bool holds_scores(const Json& value) {
    return value.is_object() && !value.empty() && std::ranges::all_of(value, &Json::is_number);
}

/// Tokens have no spaces, and unlike sentences do not all end with a full stop.
bool are_tokens(const std::vector<std::string>& items) {
    const auto is_spaced = [](const std::string& item) {
        return std::ranges::any_of(item, tomnn::is_space_byte);
    };
    const auto is_sentence = [](const std::string& item) {
        return item.size() > 1 && item.find_last_of(".!?") == item.size() - 1;
    };
    return std::ranges::none_of(items, is_spaced) && !std::ranges::all_of(items, is_sentence);
}

struct Record {
    const Json& json;
    const std::string& place;
    const Fields& fields;

    /// An answer or a choice, as it is compared.
    std::string label(std::string_view text) const {
        return fields.sequences && !fields.as_in_1_6 ? tomnn::single_spaced_lines(text)
                                                     : tomnn::single_spaced(tomnn::trim(text));
    }

    const Json* find(const std::string& name) const {
        if (const auto exact = json.find(name); exact != json.end()) return &*exact;
        const Json* found = nullptr;
        for (auto field = json.begin(); field != json.end(); ++field) {
            if (!same_name(field.key(), name)) continue;
            if (found != nullptr) {
                throw InputError(
                    fmt::format("{}: two fields are called '{}'; rename one", place, name));
            }
            found = &*field;
        }
        return found;
    }

    const Json& need(const std::string& name, std::string_view option) const {
        if (const Json* value = find(name)) return *value;
        std::vector<std::string> names;
        for (const auto& field : json.items()) names.push_back(field.key());
        throw InputError(fmt::format("{}: no field '{}'; set task.{} to one of: {}", place, name,
                                     option, fmt::join(names, ", ")));
    }

    std::string text(const Json& value, const std::string& name) const {
        if (value.is_string()) return std::string(tomnn::trim(value.get_ref<const std::string&>()));
        if (value.is_number() || value.is_boolean()) return value.dump();
        if (value.is_null()) return "";
        throw InputError(fmt::format(
            "{}: '{}' holds an {}; it needs text. Name another field, or save this one as text",
            place, name, value.type_name()));
    }

    std::string filled(const Json& value, const std::string& name) const {
        std::string content = text(value, name);
        if (content.empty()) {
            throw InputError(
                fmt::format("{}: '{}' is empty; fill it in or remove the record", place, name));
        }
        return content;
    }

    /// Text, a list of its tokens, or a list of its lines: sentences, the rows of a grid, or the
    /// messages of a chat.
    std::string passage(const Json& value, const std::string& name) const {
        if (!value.is_array()) return text(value, name);
        std::vector<std::string> lines;
        for (const Json& line : value) {
            const bool message = line.contains("role") && line.contains("content");
            if (message && line["role"] != "user" && line["role"] != "system") {
                throw InputError(fmt::format(
                    "{}: '{}' has a message of the role {}, which could give the answer away; keep "
                    "only those of the user and the system",
                    place, name, line["role"].dump()));
            }
            const Json& content = message ? line["content"] : line;
            const std::string own =
                content.is_array() ? passage(content, name) : text(content, name);
            if (!own.empty())
                lines.push_back(
                    (fields.as_in_1_6 ? tomnn::single_spaced : tomnn::single_spaced_lines)(own));
        }
        const bool one_line = !fields.as_in_1_6 &&
                              std::ranges::none_of(value, &Json::is_structured) &&
                              are_tokens(lines);
        return fmt::to_string(fmt::join(lines, one_line ? " " : "\n"));
    }

    /// Where answers are sequences, a list of tokens or of rows is one answer, and not several.
    bool is_spelt_out(const Json& value) const {
        if (!fields.sequences || fields.as_in_1_6 || !value.is_array()) return false;
        return std::ranges::all_of(value, [](const Json& item) {
            return !item.is_string() ||
                   tomnn::trim(item.get_ref<const std::string&>()).find_first_of(" \n") ==
                       std::string_view::npos;
        });
    }

    /// Text, a list of one text or of its tokens, or the best of some scored choices.
    std::string answer(const Json& value, const std::string& name) const {
        if (is_spelt_out(value)) return label(filled(passage(value, name), name));
        std::vector<std::string> best;
        if (holds_scores(value)) {
            const Json& top = *std::max_element(value.begin(), value.end());
            for (const auto& [choice, score] : value.items()) {
                if (score == top) best.push_back(filled(choice, name));
            }
        } else {
            for (const Json& one :
                 value.is_array() && !value.empty() ? value : Json::array({value})) {
                best.push_back(filled(one.is_array() && one.empty() ? Json() : one, name));
            }
        }
        if (std::ranges::count(best, best[0]) < std::ssize(best)) {
            throw InputError(
                fmt::format("{}: '{}' gives {} right answers, and a question has one; keep one, or "
                            "remove the record",
                            place, name, best.size()));
        }
        return label(best[0]);
    }

    Choices choices_in(const Json& value, const std::string& name) const {
        Choices choices;
        if (value.is_array()) {
            for (const Json& item : value)
                choices.texts.push_back(is_spelt_out(item) ? answer(item, name)
                                                           : filled(item, name));
        } else if (holds_scores(value)) {
            for (const auto& item : value.items()) choices.texts.push_back(item.key());
        } else if (value.is_object()) {
            for (const auto& [column, item] : value.items()) {
                if (item.is_structured()) {
                    throw InputError(fmt::format(
                        R"({}: '{}' nests its choices; save them as a list, as in ["a", "b"])",
                        place, name));
                }
                choices.columns.push_back(column);
                choices.texts.push_back(text(item, name));
            }
        } else {
            choices.texts = split_choices(text(value, name), fmt::format("{}: '{}'", place, name));
        }
        return choices;
    }

    Choices choices(const Json& answer) const {
        Choices found{{}, fields.choice_columns};
        for (const std::string& column : fields.choice_columns) {
            found.texts.push_back(text(need(column, "choices_field"), column));
        }
        if (!fields.choices.empty()) {
            // Choices may be absent, but not under a name that the manifest went out of its way
            // to give.
            const Json* given = fields.choices != Fields().choices
                                    ? &need(fields.choices, "choices_field")
                                    : find(fields.choices);
            if (given != nullptr) found = choices_in(*given, fields.choices);
        }
        if (found.texts.empty() && holds_scores(answer)) found = choices_in(answer, fields.answer);
        for (std::string& choice : found.texts) choice = label(choice);
        return found;
    }

    /// A tag is given once, or its slice would count the question twice.
    tomnn::Tags tags() const {
        tomnn::Tags all;
        if (const Json* given = find("tags"); given != nullptr && given->is_object()) {
            for (const auto& [name, value] : given->items())
                all.emplace_back(name, tag(value, name));
        }
        for (const std::string& name : fields.tags) {
            const auto known = std::ranges::find(all, name, &tomnn::Tags::value_type::first);
            if (find(name) == nullptr && (known != all.end() || fields.tags_optional)) continue;
            const tomnn::Scalar value = tag(need(name, "tag_fields"), name);
            if (known == all.end()) {
                all.emplace_back(name, value);
            } else {
                known->second = value;
            }
        }
        return all;
    }

    tomnn::RuleAnswers rules(const std::string& name) const {
        tomnn::RuleAnswers answers;
        if (const Json* given = find(name); given != nullptr && given->is_object()) {
            for (const auto& [rule, value] : given->items()) {
                answers.emplace_back(rule, label(text(value, rule)));
            }
        }
        return answers;
    }

    tomnn::Scalar tag(const Json& value, const std::string& name) const {
        const std::string content = text(value, name);
        std::int64_t number = 0;
        std::from_chars(content.data(), content.data() + content.size(), number);
        // pandas writes 1 as 1.0 once its column has a gap.
        if (const std::string whole = std::to_string(number);
            content == whole || content == whole + ".0")
            return number;
        return content;
    }
};

}  // namespace

bool same_name(std::string_view left, std::string_view right) {
    return tomnn::case_folded(tomnn::trim(left)) == tomnn::case_folded(tomnn::trim(right));
}

bool has_field(const Json& record, const std::string& name) {
    if (!record.is_object()) return false;
    for (const auto& field : record.items()) {
        if (same_name(field.key(), name)) return true;
    }
    return false;
}

Item item_of(const Json& json, const Fields& fields, const std::string& place) {
    if (!json.is_object()) {
        throw InputError(
            fmt::format("{}: a record must be a JSON object, not {}", place, json.type_name()));
    }
    const Record record{json, place, fields};
    Item item{{"", {{}}}};
    for (const auto& [name, given] : record.rules("rivals"))
        item.example.questions[0].rules.push_back({name, {given}, tomnn::RuleKind::rival});
    tomnn::Question& question = item.example.questions[0];
    question.prompt = record.filled(
        record.passage(record.need(fields.prompt, "prompt_field"), fields.prompt), fields.prompt);
    const Json& answer = record.need(fields.answer, "answer_field");
    question.answer = record.answer(answer, fields.answer);
    if (!fields.context.empty()) {
        item.example.context =
            record.passage(record.need(fields.context, "context_field"), fields.context);
    }
    const Choices choices = record.choices(answer);
    if (fields.answer_is != "text") {
        question.answer = choice_at(choices.texts, question.answer, fields.answer_is, place);
    }
    for (std::size_t at = 0; fields.answer_is == "text" && at < choices.columns.size(); ++at) {
        if (same_name(choices.columns[at], question.answer)) item.named_choice = choices.texts[at];
    }
    question.choices = choices.texts;
    std::erase(question.choices, "");
    question.tags = record.tags();
    question.baselines = record.rules("baselines");
    return item;
}

Items with_named_choices(Items items) {
    const auto in_words = [](const Item& item) {
        const tomnn::Question& question = item.example.questions[0];
        return std::ranges::count(question.choices, question.answer) > 0;
    };
    const auto by_name = [](const Item& item) { return !item.named_choice.empty(); };
    if (std::ranges::count_if(items, in_words) >= std::ranges::count_if(items, by_name))
        return items;
    for (Item& item : items) {
        if (by_name(item)) item.example.questions[0].answer = item.named_choice;
    }
    return items;
}

}  // namespace data_file
