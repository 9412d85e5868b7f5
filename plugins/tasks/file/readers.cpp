#include "readers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "records.hpp"
#include "tomnn/csv.hpp"
#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace data_file {
namespace {

using tomnn::InputError;
using tomnn::trim;

constexpr std::size_t max_story_bytes = 1 << 16;

/// Takes "12 " off the front of a line; 0 if it has no such number.
std::int64_t take_line_number(std::string_view& line) {
    std::int64_t number = 0;
    const std::size_t digits =
        std::from_chars(line.data(), line.data() + line.size(), number).ptr - line.data();
    if (number <= 0 || digits == line.size() || !tomnn::is_space_byte(line[digits])) return 0;
    line = trim(line.substr(digits));
    return number;
}

struct Header {
    char separator = 0;
    tomnn::CsvRecord record;
};

/// The first line that names the prompt and answer fields, under any usual separator.
Header find_header(std::string_view text, const std::string& source, const Fields& fields) {
    std::vector<std::string> widest;
    for (std::int64_t line = 1; line <= 50 && !text.empty(); ++line) {
        const std::string_view first = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(text.size(), first.size() + 1));
        for (const char separator : {',', ';', '\t', '|'}) {
            Header header{separator, {}};
            try {
                tomnn::read_csv(first, separator, source, [&](tomnn::CsvRecord& record) {
                    header.record = {line, std::move(record.fields)};
                    return false;
                });
            } catch (const InputError&) {
                continue;  // a title, or the wrong separator
            }
            const auto has = [&](const std::string& name) {
                return std::ranges::any_of(header.record.fields, [&](const std::string& field) {
                    return same_name(field, name);
                });
            };
            if (has(fields.prompt) && has(fields.answer)) return header;
            if (widest.size() < 2) widest = header.record.fields;
        }
    }
    throw InputError(
        fmt::format("{}: no header in the first 50 lines has the columns '{}' and '{}'; set "
                    "task.prompt_field and "
                    "task.answer_field, or task.format (the first row has: {:.200})",
                    source, fields.prompt, fields.answer, fmt::to_string(fmt::join(widest, ", "))));
}

}  // namespace

Examples read_jsonl(std::string_view text, const std::string& source, const Fields& fields) {
    Examples examples;
    std::int64_t number = 0;
    for (const std::string_view line : tomnn::split_text(text, '\n')) {
        ++number;
        if (trim(line).empty()) continue;
        examples.push_back(example_of(parse_json(trim(line), source, number), fields,
                                      fmt::format("{}:{}", source, number)));
    }
    return examples;
}

Examples read_json(std::string_view text, const std::string& source, const Fields& fields) {
    const Json document = parse_json(text, source, 1);
    const auto holds_records = [](const Json& value) {
        return value.is_array() && !value.empty() && value[0].is_object();
    };
    const Json* records = &document;
    if (!document.is_array()) {
        const auto lists = std::ranges::count_if(document, holds_records);
        if (lists == 0) return {example_of(document, fields, source)};
        if (lists > 1) {
            throw InputError(fmt::format(
                "{}: it holds {} lists of records; save each as a file of its own", source, lists));
        }
        records = &*std::find_if(document.begin(), document.end(), holds_records);
    }
    Examples examples;
    for (const Json& record : *records) {
        examples.push_back(
            example_of(record, fields, fmt::format("{}: record {}", source, examples.size() + 1)));
    }
    return examples;
}

Examples read_table(std::string_view text, const std::string& source, const Fields& fields) {
    const Header header = find_header(text, source, fields);
    std::vector<std::string> names = header.record.fields;
    while (!names.empty() && trim(names.back()).empty()) names.pop_back();
    if (names.size() > 1024) throw InputError(source + ": more than the limit of 1024 columns");
    for (auto name = names.begin(); name != names.end(); ++name) {
        if (!trim(*name).empty() && std::any_of(names.begin(), name, [&](const std::string& other) {
                return same_name(*name, other);
            })) {
            throw InputError(fmt::format("{}:{}: two columns are called '{}'; rename one", source,
                                         header.record.line, *name));
        }
    }
    // Whatever stands above the header becomes empty lines, so that lines keep their numbers.
    for (std::int64_t line = 1; line < header.record.line; ++line) {
        text.remove_prefix(text.find('\n') + 1);
    }
    const std::string body = std::string(header.record.line - 1, '\n') + std::string(text);

    Examples examples;
    tomnn::read_csv(body, header.separator, source, [&](tomnn::CsvRecord& row) {
        auto& cells = row.fields;
        const auto blank = [](const std::string& cell) { return trim(cell).empty(); };
        if (std::ranges::all_of(cells, blank) || cells == header.record.fields) return true;
        while (cells.size() > names.size() && blank(cells.back())) cells.pop_back();
        const std::string place = fmt::format("{}:{}", source, row.line);
        if (cells.size() != names.size()) {
            throw InputError(
                fmt::format("{}: {} fields where the header has {}; put text that holds {:?} or a "
                            "line break in quotes",
                            place, cells.size(), names.size(), header.separator));
        }
        Json record = Json::object();
        for (std::size_t column = 0; column < names.size(); ++column) {
            record[names[column]] = std::move(cells[column]);
        }
        examples.push_back(example_of(record, fields, place));
        return true;
    });
    return examples;
}

Examples read_babi(std::string_view text, const std::string& source) {
    Examples examples;
    std::string story;
    std::int64_t number = 0;
    for (const std::string_view whole : tomnn::split_text(text, '\n')) {
        ++number;
        std::string_view line = trim(whole);
        if (line.empty()) continue;
        const auto fail = [&](std::string_view problem) {
            throw InputError(fmt::format("{}:{}: {}", source, number, problem));
        };
        const std::int64_t place = take_line_number(line);
        if (place == 0) {
            fail("a bAbI line starts with its number in the story, as in '1 Mary left.'");
        }
        if (place == 1) story.clear();
        const auto parts = tomnn::split_text(line, '\t');
        if (parts.size() > 1) {
            if (trim(parts[1]).empty()) fail("the answer after the tab is empty");
            examples.push_back(
                {story, {{std::string(trim(parts[0])), tomnn::single_spaced(trim(parts[1])), {}}}});
        } else {
            if (line.find('?') != std::string_view::npos) {
                fail("a question needs a tab, then its answer");
            }
            story += fmt::format("{}{}", story.empty() ? "" : "\n", line);
            if (story.size() > max_story_bytes) {
                fail(
                    "the story is longer than the limit of 64 KiB; each starts again at line "
                    "number 1");
            }
        }
    }
    return examples;
}

Examples read_hi_tom(std::string_view text, const std::string& source) {
    Examples examples =
        read_json(text, source,
                  {"story",
                   "question",
                   "answer",
                   "choices",
                   {"question_order", "story_length", "deception", "prompting_type"}});
    for (tomnn::Example& example : examples) {
        // Unnumbered lines are instructions to a chat model, or rows of stars.
        std::vector<std::string_view> sentences;
        for (std::string_view line : tomnn::split_text(example.context, '\n')) {
            line = trim(line);
            if (take_line_number(line) > 0) sentences.push_back(line);
        }
        if (!sentences.empty()) example.context = fmt::to_string(fmt::join(sentences, "\n"));
        tomnn::Question& question = example.questions[0];
        for (std::string& choice : question.choices) {
            if (choice.size() > 3 && choice[1] == '.' && choice[2] == ' ') choice.erase(0, 3);
        }
        std::ranges::find(question.tags, "question_order", &tomnn::Tags::value_type::first)->first =
            "order";
    }
    return examples;
}

std::string detect_format(std::string_view text) {
    text = trim(text);
    std::string_view first = trim(text.substr(0, text.find('\n')));
    if (first.starts_with('{') || (first.starts_with('[') && text.ends_with(']'))) {
        if (first.starts_with('{') && first.ends_with('}') && first.size() < text.size()) {
            return "jsonl";
        }
        const auto has = [start = text.substr(0, 1 << 16)](std::string_view key) {
            return start.find(key) != std::string_view::npos;
        };
        return has("\"question_order\"") && has("\"prompting_type\"") ? "hi_tom" : "json";
    }
    return take_line_number(first) == 1 ? "babi" : "csv";
}

}  // namespace data_file
