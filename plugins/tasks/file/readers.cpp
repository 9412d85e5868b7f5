// The readers of JSON and of lines, and what tells the formats apart.

#include "readers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "chats.hpp"
#include "record_fields.hpp"
#include "records.hpp"
#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace data_file {
namespace {

bool holds_records(const Json& value) {
    return value.is_array() && !value.empty() && value[0].is_object();
}

/// Lists under names such as "train" and "test" must not be joined, so keys count as ids only if
/// they are numbers or have one record each.
bool keyed_by_id(const Json& document) {
    bool numbers = true, singles = true;
    for (const auto& [key, value] : document.items()) {
        if (!value.is_object() && !holds_records(value)) return false;
        numbers = numbers && key.find_first_not_of("0123456789") == std::string::npos;
        singles = singles && (value.is_object() || value.size() == 1);
    }
    // An object beside a list describes it.
    const auto lists = static_cast<std::size_t>(std::ranges::count_if(document, holds_records));
    return numbers || (singles && (lists == 0 || lists == document.size()));
}

/// The records of a table that pandas has saved by its columns, or with orient "split" or "values".
std::optional<Json> rows_of_frame(const Json& document, const std::string& source,
                                  const Fields& fields) {
    const bool is_split =
        document.contains("columns") && document["columns"].is_array() && document.contains("data");
    const Json& rows = is_split ? document["data"] : document;
    if (rows.is_array() && std::ranges::all_of(rows, &Json::is_array)) {
        std::optional<Json> records(std::in_place, Json::array());
        for (const Json& row : rows) {
            Json& record = records->emplace_back(Json::object());
            for (std::size_t at = 0; at < row.size() && record.size() <= max_fields; ++at) {
                const Json name = is_split && at < document["columns"].size()
                                      ? document["columns"][at]
                                      : Json(at + 1);
                record[name.is_string() ? name.get<std::string>() : name.dump()] = row[at];
            }
        }
        return records;
    }
    if (!document.is_object() || document.empty()) return std::nullopt;
    const Json& first = document.front();
    const bool has_answers =
        has_field(document, fields.answer.substr(0, fields.answer.find('.'))) ||
        has_field(document, fields.answer);
    // Lists are columns, unless they are the tokens or messages of a single record.
    const bool by_columns =
        first.is_array()
            ? !source.ends_with(".jsonl") && !holds_records(first) && first.size() > 1
            : first.is_object() && !first.empty() &&
                  (has_answers || std::ranges::all_of(first.begin().key(), tomnn::is_digit_byte));
    return by_columns ? rows_of_columns(document) : std::nullopt;
}

/// Whether the outermost object is itself a record, and no wrapping for others.
bool is_one_record(const Json& document, const std::string& source, const Fields& fields) {
    if (!fields.questions.empty()) return questions_in(document, fields.questions).has_value();
    if (has_field(document, fields.prompt) &&
        (has_field(document, fields.answer) || fields.twin != nullptr))
        return true;
    const auto holds_whole_record = [&](const Json& value) {
        const Json& first = holds_records(value) ? value[0] : value;
        return has_field(first, fields.prompt) &&
               (fields.context.empty() || has_field(first, fields.context));
    };
    return source.ends_with(".jsonl") && std::ranges::none_of(document, holds_whole_record);
}

bool is_jsonl(std::string_view text) {
    text = tomnn::trim(text);
    const std::string_view first = tomnn::trim(text.substr(0, text.find('\n')));
    return first.starts_with('{') && first.ends_with('}') && first.size() < text.size();
}

/// A table of digits can start with a 1 too. bAbI has words, and numbers that count up from 1.
bool is_babi(std::string_view text, const Fields& fields) {
    bool has_words = false, has_sentence = false, counts_up = true;
    std::int64_t before = 0;
    for (std::string_view line : tomnn::split_text(text.substr(0, 1 << 14), '\n')) {
        line = tomnn::trim(line);
        const std::int64_t number = take_line_number(line);
        if (number == 0) continue;  // the reader names a line that has none
        counts_up = counts_up && (number == 1 || number > before);
        before = number;
        has_sentence = has_sentence || line.find('\t') == std::string_view::npos;
        has_words =
            has_words || std::ranges::any_of(line.substr(0, line.find('\t')), [](char byte) {
                return tomnn::is_word_byte(byte) && (byte < '0' || byte > '9');
            });
    }
    return has_words && (has_sentence || (counts_up && !has_numbered_columns(fields)));
}

}  // namespace

Items read_jsonl(std::string_view text, const std::string& source, const Fields& fields) {
    ItemMaker items(source, fields);
    std::int64_t number = 0;
    for (const std::string_view line : tomnn::split_text(text, '\n')) {
        ++number;
        if (tomnn::trim(line).empty()) continue;
        items.add(parse_json(tomnn::trim(line), source, number, !fields.as_in_1_6),
                  fmt::format("{}:{}", source, number), number);
    }
    return std::move(items).finish();
}

Items read_lines(std::string_view text, const std::string& source, Fields fields) {
    const std::vector<std::string> names =
        fields.line_pattern ? fields.line_pattern->names() : std::vector{fields.prompt};
    if (fields.context == Fields().context && std::ranges::count(names, fields.context) == 0)
        fields.context.clear();
    ItemMaker items(source, fields);
    std::int64_t number = 0;
    for (std::string_view line : tomnn::split_text(text, '\n')) {
        const std::string place = fmt::format("{}:{}", source, ++number);
        if (tomnn::trim(line).empty()) continue;
        std::optional values = std::vector{std::string(line)};
        if (fields.line_pattern) values = fields.line_pattern->fields_in(line, place);
        if (fields.line_pattern && !values)
            values = fields.line_pattern->fields_in(tomnn::trim(line), place);
        if (!values) {
            throw tomnn::InputError(fmt::format(
                "{}: task.line_pattern does not match all of the line '{:.200}'; {}", place, line,
                line.find("\u00a0") != line.npos
                    ? "it has a no-break space, for which the pattern needs \\s"
                    : "correct one of them"));
        }
        Json record = Json::object();
        for (std::size_t at = 0; at < names.size(); ++at) record[names[at]] = (*values)[at];
        items.add(record, place, number);
    }
    return std::move(items).finish();
}

Items read_json(std::string_view text, const std::string& source, const Fields& fields) {
    const Json document = parse_json(text, source, 1, !fields.as_in_1_6);
    ItemMaker items(source, fields);
    const auto add = [&](const Json& records, const std::string& place) {
        if (!records.is_array()) return items.add(records, place);
        for (std::size_t index = 0; index < records.size(); ++index) {
            items.add(records[index], fmt::format("{}: record {}", place, index + 1));
        }
    };
    const auto wraps_records = [](const Json& value) {  // and not the messages of a chat
        return holds_records(value) && !is_chat(value);
    };
    const auto lists = document.is_object() ? std::ranges::count_if(document, wraps_records) : 0;
    if (const auto rows = rows_of_frame(document, source, fields)) {
        add(*rows, source);
    } else if (!document.is_object() || is_one_record(document, source, fields)) {
        add(document, source);
    } else if (keyed_by_id(document)) {
        for (const auto& [key, value] : document.items()) {
            add(value, fmt::format("{}: '{}'", source, key));
        }
    } else if (lists > 1) {
        throw tomnn::InputError(fmt::format(
            "{}: it holds {} lists of records; save each as a file of its own or, if the keys are "
            "ids, save them all as one list",
            source, lists));
    } else {
        add(lists == 0 ? document : *std::find_if(document.begin(), document.end(), wraps_records),
            source);
    }
    return std::move(items).finish();
}

Items read_hi_tom(std::string_view text, const std::string& source, Fields fields) {
    if (fields.context == Fields().context) fields.context = "story";
    if (fields.prompt == Fields().prompt) fields.prompt = "question";
    const bool order_asked_for = std::ranges::count(fields.tags, "question_order") > 0;
    std::erase(fields.tags, "order");
    fields.tags.insert(fields.tags.begin(),
                       {"question_order", "story_length", "deception", "prompting_type"});
    fields.as_in_1_11 = false;  // its choices have always lost their letters
    Items items = (is_jsonl(text) ? read_jsonl : read_json)(text, source, fields);
    for (Item& item : items) {
        // Unnumbered lines are instructions to a chat model, or rows of stars.
        std::vector<std::string_view> sentences;
        for (std::string_view line : tomnn::split_text(item.example.context, '\n')) {
            line = tomnn::trim(line);
            if (take_line_number(line) > 0) sentences.push_back(line);
        }
        if (!sentences.empty()) item.example.context = fmt::to_string(fmt::join(sentences, "\n"));
        auto& tags = item.example.questions[0].tags;
        const auto order =
            std::ranges::find(tags, "question_order", &tomnn::Tags::value_type::first);
        if (order == tags.end()) continue;
        order->first = "order";
        if (order_asked_for) tags.emplace_back("question_order", tomnn::Scalar(order->second));
    }
    return items;
}

std::string detect_format(std::string_view text, const Fields& fields) {
    text = tomnn::trim(text);
    std::string_view first = tomnn::trim(text.substr(0, text.find('\n')));
    const auto has = [start = text.substr(0, 1 << 16)](std::string_view key) {
        return start.find(key) != std::string_view::npos;
    };
    const bool hi_tom = has("\"question_order\"") && has("\"prompting_type\"");
    if (is_jsonl(text)) return hi_tom && has("\"story\"") && !fields.as_in_1_6 ? "hi_tom" : "jsonl";
    if (first.starts_with('{') || (first.starts_with('[') && text.ends_with(']')))
        return hi_tom ? "hi_tom" : "json";
    return take_line_number(first) == 1 && (fields.as_in_1_6 || is_babi(text, fields)) ? "babi"
                                                                                       : "csv";
}

}  // namespace data_file
