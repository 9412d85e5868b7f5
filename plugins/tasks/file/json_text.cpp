#include "json_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "tomnn/error.hpp"

namespace data_file {
namespace {

constexpr int max_nesting = 64;
constexpr std::size_t max_fields = 1024;

struct Screened {
    std::string text;
    std::size_t outer_fields = 0;
};

std::size_t non_number_at(std::string_view text) {
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
        if (text.starts_with(word)) return word.size();
    }
    return 0;
}

std::size_t long_integer_at(std::string_view text) {
    constexpr std::size_t safe_digits = 18;
    const std::string_view number = text.substr(0, text.find_first_not_of("0123456789+-.eE"));
    const std::string_view digits = number.substr(number.starts_with('-') ? 1 : 0);
    const bool whole = digits.find_first_not_of("0123456789") == std::string_view::npos;
    return whole && digits.size() > safe_digits ? number.size() : 0;
}

/// Refuses nesting that would overflow the stack, and objects whose look-ups would crawl.
Screened screen(std::string_view text, const std::string& source, std::int64_t line,
                bool keep_digits) {
    Screened screened;
    std::size_t copied = 0;
    std::vector<std::size_t> fields;
    bool quoted = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char byte = text[at];
        line += byte == '\n' ? 1 : 0;
        if (quoted && byte == '\\') ++at;
        if (byte == '"') quoted = !quoted;
        if (quoted) continue;
        if (const std::size_t length = at < copied ? 0 : non_number_at(text.substr(at))) {
            screened.text.append(text.substr(copied, at - copied)).append("null");
            copied = at + length;
        }
        const bool starts_value =
            at > 0 && std::string_view(":,[ \t\n").find(text[at - 1]) != std::string_view::npos;
        if (const std::size_t length = keep_digits && starts_value && at >= copied
                                           ? long_integer_at(text.substr(at))
                                           : 0) {
            screened.text +=
                fmt::format("{}\"{}\"", text.substr(copied, at - copied), text.substr(at, length));
            copied = at + length;
        }
        if (byte == '[' || byte == '{') fields.push_back(0);
        if ((byte == ']' || byte == '}') && !fields.empty()) fields.pop_back();
        if (fields.size() > max_nesting) {
            throw tomnn::InputError(fmt::format("{}:{}: JSON nests deeper than the limit of {}",
                                                source, line, max_nesting));
        }
        if (byte == ':' && !fields.empty() && ++fields.back() > max_fields) {
            throw tomnn::InputError(fmt::format(
                "{}:{}: an object has more than the limit of {} fields; save the records as a list",
                source, line, max_fields));
        }
        if (fields.size() == 1) screened.outer_fields = fields[0];
    }
    screened.text.append(text.substr(copied));
    return screened;
}

}  // namespace

Json parse_json(std::string_view text, const std::string& source, std::int64_t first_line,
                bool keep_digits) {
    using tomnn::InputError;
    const Screened screened = screen(text, source, first_line, keep_digits);
    text = screened.text;
    try {
        Json json = Json::parse(text);
        if (!json.is_object() || json.size() == screened.outer_fields) return json;
        throw InputError(fmt::format("{}:{}: the object has a key twice; rename or remove one",
                                     source, first_line));
    } catch (const Json::parse_error& error) {
        const std::string_view message = error.what();
        const auto line = first_line + std::ranges::count(text.substr(0, error.byte - 1), '\n');
        const std::size_t start = message.find(": ") + 2;
        throw InputError(fmt::format("{}:{}: not valid JSON: {}", source, line,
                                     message.substr(start, message.find("; last read") - start)));
    } catch (const Json::out_of_range&) {
        throw InputError(
            fmt::format("{}:{}: a number is too large; put it in quotes", source, first_line));
    }
}

}  // namespace data_file
