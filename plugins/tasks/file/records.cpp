#include "records.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "advice.hpp"
#include "chats.hpp"
#include "choices.hpp"
#include "record_fields.hpp"
#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace data_file {
namespace {

using tomnn::InputError;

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

    std::optional<Json> find(const std::string& name) const { return field_of(json, name, place); }

    Json need(const std::string& name, std::string_view option) const {
        if (auto value = find(name)) return std::move(*value);
        std::vector<std::string> names;
        for (const auto& field : json.items()) names.push_back(field.key());
        throw InputError(fmt::format("{}: no field '{}'; set task.{} to one of: {:.1000}{}", place,
                                     name, option, fmt::to_string(fmt::join(names, ", ")),
                                     advice_on_fields(json, fields)));
    }

    std::string text(const Json& value, const std::string& name) const {
        if (value.is_string()) return std::string(tomnn::trim(value.get_ref<const std::string&>()));
        if (value.is_number() || value.is_boolean()) return value.dump();
        if (value.is_null()) return "";
        throw InputError(fmt::format(
            "{}: '{}' holds an {}; it needs text. Name another field, or save this one as text{}",
            place, name, value.type_name(),
            value.is_object() && !value.empty()
                ? fmt::format(". A field inside it is named as in \"{}.{}\"", name,
                              value.begin().key())
                : ""));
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
        // A chat that ends with the answer may have earlier replies. Any other must have none.
        const bool ends_in_answer = name == fields.answer && is_chat(value);
        std::vector<std::string> lines;
        for (const Json& line : value) {
            const std::optional<Message> message = message_in(line);
            if (ends_in_answer && &line == &value.back()) break;
            if (message && !message->is_asked() && !ends_in_answer) {
                throw InputError(
                    fmt::format("{}: '{}' has a message of the role \"{}\", which could give the "
                                "answer away; keep "
                                "only those of the user and the system or, if the last is the "
                                "answer, add to [task]:\n    answer_field = {}",
                                place, name, message->role, tomnn::to_toml(name)));
            }
            const Json& content = message ? message->content : line;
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

    /// The answer field, without the rest of a chat, and cut down by the answer pattern.
    Json given_answer() const {
        Json value = need(fields.answer, "answer_field");
        if (is_chat(value)) {
            const Message last = message_in(value.back()).value_or(Message());
            if (last.is_asked()) {
                throw InputError(
                    fmt::format("{}: '{}' ends with a message of the role \"{}\", so it has no "
                                "answer; add the assistant's, or remove the record",
                                place, fields.answer, last.role));
            }
            value = last.content;
        }
        if (!fields.answer_pattern) return value;
        const std::string whole = passage(value, "answer_field");
        if (const auto part = fields.answer_pattern->last_in(whole, place)) return *part;
        throw InputError(fmt::format(
            "{}: task.answer_pattern finds nothing in the answer '{:.200}'; correct one of them",
            place, whole));
    }

    Choices choices_in(const Json& value, const std::string& name) const {
        Choices choices;
        const auto texts = field_of(value, "text", place), labels = field_of(value, "label", place);
        if (texts && labels && texts->is_array() && labels->is_array() &&
            texts->size() == labels->size()) {
            for (const Json& item : *texts) choices.texts.push_back(filled(item, name));
            for (const Json& item : *labels) choices.names.push_back(filled(item, name));
        } else if (value.is_array()) {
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
                choices.names.push_back(column);
                choices.texts.push_back(text(item, name));
            }
        } else {
            if (auto lettered =
                    fields.as_in_1_11 ? std::nullopt : lettered_choices(text(value, name)))
                return *lettered;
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
            const std::optional<Json> given =
                fields.choices != Fields().choices
                    ? std::optional<Json>(std::in_place, need(fields.choices, "choices_field"))
                    : find(fields.choices);
            if (given) found = choices_in(*given, fields.choices);
        }
        if (found.texts.empty() && holds_scores(answer)) found = choices_in(answer, fields.answer);
        for (std::string& choice : found.texts) choice = label(choice);
        if (!fields.as_in_1_11) take_letters(found);
        return found;
    }

    /// A tag is given once, or its slice would count the question twice.
    tomnn::Tags tags() const {
        tomnn::Tags all;
        if (const auto given = find("tags"); given && given->is_object()) {
            for (const auto& [name, value] : given->items())
                all.emplace_back(name, tag(value, name));
        }
        for (const std::string& name : fields.tags) {
            const auto known = std::ranges::find(all, name, &tomnn::Tags::value_type::first);
            if (!find(name) && (known != all.end() || fields.tags_optional)) continue;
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
        if (const auto given = find(name); given && given->is_object()) {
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
    const Json answer = record.given_answer();
    question.answer = record.answer(answer, fields.answer);
    if (!fields.context.empty()) {
        item.example.context =
            record.passage(record.need(fields.context, "context_field"), fields.context);
    }
    const Choices choices = record.choices(answer);
    if (fields.answer_is != "text") {
        question.answer = choice_at(choices, question.answer, fields.answer_is, place);
    }
    if (fields.answer_is == "text") item.named_choice = choice_named(choices, question.answer);
    question.choices = choices.texts;
    std::erase(question.choices, "");
    question.tags = record.tags();
    question.baselines = record.rules("baselines");
    return item;
}

}  // namespace

void ItemMaker::add(const Json& record, const std::string& place, std::size_t line) {
    if (record.is_object() && record.size() > max_fields)
        throw InputError(fmt::format(
            "{}: a record has more than the limit of {} fields; save the records as a list", place,
            max_fields));
    ++records_;
    if (fields_.twin != nullptr && record.is_object()) {
        const auto& [name, lines] = *fields_.twin;
        if (line == 0) line = records_;
        if (line > lines.size() || tomnn::trim(lines[line - 1]).empty())
            throw InputError(
                fmt::format("{}: its answer would be line {} of {}, which is empty or missing; "
                            "give each question its line",
                            place, line, name));
        Json whole = record;
        whole[fields_.answer] = lines[line - 1];
        return items_.push_back(item_of(whole, fields_, place));
    }
    if (fields_.questions.empty() || !record.is_object())
        return items_.push_back(item_of(record, fields_, place));
    const auto questions = questions_in(record, fields_.questions);
    if (!questions) {
        Fields without = fields_;
        without.questions.clear();
        throw InputError(
            fmt::format("{}: it has no list of questions '{}'; correct task.questions_field{}",
                        place, fields_.questions, advice_on_fields(record, without)));
    }
    for (std::size_t at = 0; at < questions->size(); ++at)
        items_.push_back(
            item_of((*questions)[at], fields_, fmt::format("{}: question {}", place, at + 1)));
}

Items ItemMaker::finish() && {
    Items items = std::move(items_);
    if (const Twin* twin = fields_.twin) {
        const auto answers = std::ranges::count_if(
            twin->lines, [](std::string_view line) { return !tomnn::trim(line).empty(); });
        if (answers != std::ssize(items))
            throw InputError(fmt::format(
                "{}: it has {} answers for the {} questions of {}; give each question its line",
                twin->name, answers, items.size(), source_));
    }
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
