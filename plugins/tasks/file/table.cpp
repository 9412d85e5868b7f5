// CSV and its relatives, with columns by name or by number.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>

#include "advice.hpp"
#include "choices.hpp"
#include "record_fields.hpp"
#include "records.hpp"
#include "tomnn/csv.hpp"
#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace data_file {
namespace {

using Cells = std::vector<std::string>;

struct Columns {
    char separator = 0;
    Cells names;
    tomnn::CsvRecord header = {0, {}};  // without fields if the table has none
};

bool blank(const std::string& cell) { return tomnn::trim(cell).empty(); }

bool among(const Cells& cells, const std::string& name) {
    return std::ranges::any_of(cells,
                               [&](const std::string& cell) { return same_name(cell, name); });
}

std::string separators_for(const Fields& fields) {
    static const std::map<std::string, std::string> by_name{
        {"auto", ",;\t|"}, {"comma", ","}, {"semicolon", ";"}, {"tab", "\t"}, {"bar", "|"}};
    return by_name.at(fields.separator);
}

/// 0 for a name that is not a column's number.
std::size_t column_number(const std::string& name) {
    const bool digits = name.find_first_not_of("0123456789") == std::string::npos;
    return digits && !name.empty() && name.size() < 5 ? std::stoul(name) : 0;
}

/// The rows of a file whose fields were joined with no quoting; none unless all have as many cells.
std::vector<tomnn::CsvRecord> unquoted_rows(std::string_view text, char separator) {
    if (separator != '\t' && separator != '|') return {};
    std::vector<tomnn::CsvRecord> rows;
    std::int64_t number = 0;
    for (const std::string_view line : tomnn::split_text(text, '\n')) {
        ++number;
        if (tomnn::trim(line).empty()) continue;
        const auto cells = tomnn::split_text(line, separator);
        if (cells.size() < 2 || (!rows.empty() && cells.size() != rows[0].fields.size())) return {};
        rows.push_back({number, {cells.begin(), cells.end()}});
    }
    return rows;
}

/// Scripts join fields with tabs or bars and quote nothing. Where every line is a whole row, a
/// quote mark that would break a row, or swallow the next, is therefore part of the text.
std::vector<tomnn::CsvRecord> rows_of(std::string_view text, char separator,
                                      const std::string& source, const Fields& fields) {
    std::vector<tomnn::CsvRecord> rows, plain;
    if (!fields.as_in_1_6 && text.find('"') != std::string_view::npos)
        plain = unquoted_rows(text, separator);
    try {
        tomnn::read_csv(text, separator, source, [&](tomnn::CsvRecord& row) {
            if (!std::ranges::all_of(row.fields, blank)) rows.push_back(std::move(row));
            return true;
        });
    } catch (const tomnn::InputError&) {
        if (plain.empty()) throw;
        return plain;
    }
    const auto swallows_row = [&](const tomnn::CsvRecord& row) {
        return std::ranges::any_of(
                   row.fields,
                   [](const std::string& cell) { return cell.find('\n') != std::string::npos; }) ||
               row.fields.size() != plain[0].fields.size();
    };
    if (!plain.empty() && std::ranges::any_of(rows, swallows_row)) return plain;
    return rows;
}

/// Whether the column is one of lists, which pandas prints into the cells.
bool holds_lists(const std::vector<tomnn::CsvRecord>& rows, std::size_t column) {
    bool any_item = false;
    for (const tomnn::CsvRecord& row : rows) {
        if (column >= row.fields.size() || blank(row.fields[column])) continue;
        const auto items = printed_list(row.fields[column]);
        if (!items) return false;
        any_item = any_item || !items->empty();
    }
    return any_item;
}

/// The first of `lines` lines that names the prompt and answer fields, under any usual separator.
/// `widest` is set to what the table starts with.
std::optional<Columns> find_header(std::string_view text, const Fields& fields, std::int64_t lines,
                                   Cells& widest) {
    for (std::int64_t line = 1; lines > 0 && !text.empty(); ++line) {
        const std::string_view first = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(text.size(), first.size() + 1));
        if (!tomnn::trim(first).empty()) --lines;
        for (const char separator : separators_for(fields)) {
            Cells cells;
            try {
                tomnn::read_csv(first, separator, "", [&](tomnn::CsvRecord& record) {
                    cells = std::move(record.fields);
                    return false;
                });
            } catch (const tomnn::InputError&) {
                continue;  // a title, or the wrong separator
            }
            if (among(cells, fields.prompt) &&
                (among(cells, fields.answer) || fields.twin != nullptr)) {
                return Columns{separator, cells, {line, cells}};
            }
            if (widest.size() < 2) widest = cells;
        }
    }
    return std::nullopt;
}

/// The first row, if `separator` gives it at least `needed` cells. `even` says whether it gives
/// every row as many.
std::optional<tomnn::CsvRecord> first_row(std::string_view text, char separator, std::size_t needed,
                                          bool& even) {
    std::optional<tomnn::CsvRecord> first;
    even = true;
    try {
        tomnn::read_csv(text, separator, "", [&](tomnn::CsvRecord& row) {
            if (std::ranges::all_of(row.fields, blank)) return true;
            if (!first) first = row;
            return even = row.fields.size() == first->fields.size();
        });
    } catch (const tomnn::InputError&) {
        even = false;
    }
    if (!even) {
        const auto plain = unquoted_rows(text, separator);
        even = !plain.empty();
        if (even) first = plain.front();
    }
    return first && first->fields.size() >= needed ? first : std::nullopt;
}

Columns number_columns(std::string_view text, const std::string& source, const Fields& fields) {
    const std::size_t needed =
        std::max({column_number(fields.context), column_number(fields.prompt),
                  column_number(fields.answer)});
    std::vector<Columns> fitting, uneven;
    for (const char separator : separators_for(fields)) {
        bool even = false;
        if (const auto first = first_row(text, separator, std::max<std::size_t>(needed, 2), even)) {
            (even ? fitting : uneven).push_back({separator, first->fields, *first});
        }
    }
    if (fitting.empty()) fitting = uneven;  // reading it will name the line
    if (fitting.size() != 1) {
        throw tomnn::InputError(fmt::format(
            "{}: {} the first row {} columns or more; set task.separator, or correct the numbers "
            "of the fields, which count from 1",
            source, fitting.empty() ? "no separator gives" : "several separators give", needed));
    }
    Columns columns = fitting[0];
    const auto holds = [&](const std::string& field, const Cells& words) {
        const std::size_t number = column_number(field);
        return number > 0 && among(words, columns.names[number - 1]);
    };
    if (fields.header == "auto" && holds(fields.answer, {"answer", "label", "target"})) {
        throw tomnn::InputError(fmt::format(
            R"({}:{}: this row looks like a header; set task.header to "first_row" or to "none")",
            source, columns.header.line));
    }
    if (fields.header != "first_row") columns.header = {0, {}};
    for (std::size_t column = 0; column < columns.names.size(); ++column) {
        columns.names[column] = std::to_string(column + 1);
    }
    return columns;
}

Columns columns_of(std::string_view text, const std::string& source, const Fields& fields) {
    constexpr std::int64_t most_title_lines = 50;
    const bool numbered = has_numbered_columns(fields);
    Cells widest;
    if (fields.header != "none") {
        // pandas calls unnamed columns 0, 1, 2; further down, such cells are data.
        const bool first_only = numbered || fields.header == "first_row";
        if (auto named = find_header(text, fields, first_only ? 1 : most_title_lines, widest)) {
            while (!named->names.empty() && blank(named->names.back())) named->names.pop_back();
            return *named;
        }
    }
    if (numbered || fields.header == "none") return number_columns(text, source, fields);
    Json first_record = Json::object();
    for (std::size_t column = 0; column < std::min(widest.size(), max_fields) && widest.size() > 1;
         ++column)
        first_record[std::string(tomnn::trim(widest[column]))] = "";
    const std::string advice = advice_on_fields(first_record, fields);
    throw tomnn::InputError(fmt::format(
        "{}: no header has the columns '{}' and '{}'; set task.prompt_field, task.answer_field and "
        "task.context_field to their names, or to their numbers from 1 if there is no header; or "
        "set task.format (the first row has: {:.200}){}",
        source, fields.prompt, fields.answer, fmt::to_string(fmt::join(widest, ", ")),
        advice.find("answer_field") != advice.npos || advice.find("prompt_field") != advice.npos
            ? advice
            : ""));
}

}  // namespace

bool has_numbered_columns(const Fields& fields) {
    return column_number(fields.prompt) > 0 && column_number(fields.answer) > 0;
}

Items read_table(std::string_view text, const std::string& source, const Fields& fields) {
    using tomnn::InputError;
    const Columns columns = columns_of(text, source, fields);
    const Cells& names = columns.names;
    if (names.size() > max_fields) {
        throw InputError(fmt::format("{}: more than the limit of {} columns", source, max_fields));
    }
    for (auto name = names.begin(); name != names.end(); ++name) {
        if (!blank(*name) && among({names.begin(), name}, *name)) {
            throw InputError(fmt::format("{}:{}: two columns are called '{}'; rename one", source,
                                         columns.header.line, *name));
        }
    }
    // Whatever stands above the header becomes empty lines, so that lines keep their numbers.
    std::string body;
    for (std::int64_t line = 1; line < columns.header.line; ++line) {
        text.remove_prefix(text.find('\n') + 1);
        body += '\n';
    }
    body += text;

    std::vector<tomnn::CsvRecord> rows = rows_of(body, columns.separator, source, fields);
    std::erase_if(rows, [&](const tomnn::CsvRecord& row) {
        return row.line == columns.header.line || std::ranges::all_of(row.fields, blank) ||
               row.fields == columns.header.fields;
    });
    std::vector<bool> listed;
    listed.reserve(names.size());
    for (std::size_t column = 0; column < names.size(); ++column) {
        listed.push_back(!fields.as_in_1_6 &&
                         among({fields.context, fields.prompt, fields.answer}, names[column]) &&
                         holds_lists(rows, column));
    }

    ItemMaker items(source, fields);
    for (tomnn::CsvRecord& row : rows) {
        Cells& cells = row.fields;
        while (cells.size() > names.size() && blank(cells.back())) cells.pop_back();
        const std::string place = fmt::format("{}:{}", source, row.line);
        if (cells.size() != names.size()) {
            throw InputError(fmt::format(
                "{}: {} fields where the {} has {}; put text that holds {:?} or a line break in "
                "quotes",
                place, cells.size(), columns.header.fields.empty() ? "first row" : "header",
                names.size(), columns.separator));
        }
        Json record = Json::object();
        for (std::size_t column = 0; column < names.size(); ++column) {
            const auto list = listed[column] ? printed_list(cells[column]) : std::nullopt;
            record[names[column]] = list ? Json(*list) : Json(std::move(cells[column]));
        }
        items.add(record, place);
    }
    return std::move(items).finish();
}

}  // namespace data_file
