#include "tomnn/csv.hpp"

#include <fmt/format.h>

#include <charconv>

#include "tomnn/error.hpp"

namespace tomnn {
namespace {

struct Cursor {
    std::string_view text;
    char separator;
    const std::string& source;
    std::size_t at = 0;
    std::int64_t line = 1;

    bool sees(char byte) const { return at < text.size() && text[at] == byte; }
    bool at_field_end() const { return at >= text.size() || sees(separator) || sees('\n'); }
    void skip_spaces() {
        while (sees(' ')) ++at;
    }

    std::string quoted_field() {
        const std::int64_t first_line = line;
        std::string field;
        for (++at;; ++at) {
            if (at >= text.size()) {
                throw InputError(fmt::format("{}:{}: a quoted field never ends; close it with \"",
                                             source, first_line));
            }
            if (sees('"')) {
                ++at;
                if (!sees('"')) break;
            }
            if (sees('\n')) ++line;
            field += text[at];
        }
        skip_spaces();
        if (!at_field_end()) {
            throw InputError(fmt::format(
                "{}:{}: text follows a closing quote; write a quote inside a field as \"\"", source,
                line));
        }
        return field;
    }

    std::string field() {
        const std::size_t start = at;
        skip_spaces();
        if (sees('"')) return quoted_field();
        while (!at_field_end()) ++at;
        return std::string(text.substr(start, at - start));
    }
};

bool is_number(std::string_view text) {
    double number = 0;
    return std::from_chars(text.data(), text.data() + text.size(), number).ptr ==
           text.data() + text.size();
}

}  // namespace

void read_csv(std::string_view text, char separator, const std::string& source,
              const std::function<bool(CsvRecord&)>& visit) {
    Cursor cursor{text, separator, source};
    while (cursor.at < text.size()) {
        CsvRecord record{cursor.line, {}};
        for (bool more = true; more; ++cursor.at) {
            record.fields.push_back(cursor.field());
            more = cursor.sees(separator);
        }
        ++cursor.line;
        if (!visit(record)) return;
    }
}

std::string csv_field(std::string_view text) {
    const bool formula = text.find_first_of("=+-@\t\r") == 0 && !is_number(text);
    const std::string guarded = (formula ? "'" : "") + std::string(text);
    if (guarded.find_first_of(",;\t\"\n\r") == std::string::npos) return guarded;
    std::string field = "\"";
    for (const char byte : guarded) field.append(byte == '"' ? 2 : 1, byte);
    return field + '"';
}

}  // namespace tomnn
