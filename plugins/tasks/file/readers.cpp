// The readers of JSON, and what tells the formats apart.

#include "readers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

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
    Items items;
    std::int64_t number = 0;
    for (const std::string_view line : tomnn::split_text(text, '\n')) {
        ++number;
        if (tomnn::trim(line).empty()) continue;
        items.push_back(item_of(parse_json(tomnn::trim(line), source, number, !fields.as_in_1_6),
                                fields, fmt::format("{}:{}", source, number)));
    }
    return with_named_choices(std::move(items));
}

Items read_json(std::string_view text, const std::string& source, const Fields& fields) {
    const Json document = parse_json(text, source, 1, !fields.as_in_1_6);
    Items items;
    const auto add = [&](const Json& records, const std::string& place) {
        if (!records.is_array()) return items.push_back(item_of(records, fields, place));
        for (std::size_t index = 0; index < records.size(); ++index) {
            items.push_back(
                item_of(records[index], fields, fmt::format("{}: record {}", place, index + 1)));
        }
    };
    const auto wraps_records = [](const Json& value) {  // and not the messages of a chat
        return holds_records(value) && !(value[0].contains("role") && value[0].contains("content"));
    };
    const auto lists = document.is_object() ? std::ranges::count_if(document, wraps_records) : 0;
    if (!document.is_object() ||
        (has_field(document, fields.prompt) && has_field(document, fields.answer))) {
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
    return with_named_choices(std::move(items));
}

Items read_hi_tom(std::string_view text, const std::string& source, Fields fields) {
    if (fields.context == Fields().context) fields.context = "story";
    if (fields.prompt == Fields().prompt) fields.prompt = "question";
    const bool order_asked_for = std::ranges::count(fields.tags, "question_order") > 0;
    std::erase(fields.tags, "order");
    fields.tags.insert(fields.tags.begin(),
                       {"question_order", "story_length", "deception", "prompting_type"});
    Items items = (is_jsonl(text) ? read_jsonl : read_json)(text, source, fields);
    for (Item& item : items) {
        // Unnumbered lines are instructions to a chat model, or rows of stars.
        std::vector<std::string_view> sentences;
        for (std::string_view line : tomnn::split_text(item.example.context, '\n')) {
            line = tomnn::trim(line);
            if (take_line_number(line) > 0) sentences.push_back(line);
        }
        if (!sentences.empty()) item.example.context = fmt::to_string(fmt::join(sentences, "\n"));
        tomnn::Question& question = item.example.questions[0];
        const auto drop_letter = [](std::string& choice) {
            if (choice.size() > 3 && choice[1] == '.' && choice[2] == ' ') choice.erase(0, 3);
        };
        std::ranges::for_each(question.choices, drop_letter);
        drop_letter(question.answer);
        auto& tags = question.tags;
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
