#include "choices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace data_file {
namespace {

using Texts = std::vector<std::string>;
constexpr std::string_view opening = "[({", closing = "])}";

/// Whether all of `text` is a number.
template <class Number>
bool read_whole(std::string_view text, Number& number) {
    return std::from_chars(text.data(), text.data() + text.size(), number).ptr ==
           text.data() + text.size();
}

/// Takes a Python string off the front of `text`.
std::optional<std::string> take_quoted(std::string_view& text) {
    std::string as_json = "\"";
    for (std::size_t at = 1; at < text.size(); ++at) {
        if (text[at] == text[0]) {
            text.remove_prefix(at + 1);
            const auto parsed = nlohmann::json::parse(as_json + '"', nullptr, false);
            if (!parsed.is_string()) break;
            return parsed.get<std::string>();
        }
        if (text[at] == '\\' && at + 1 < text.size()) {
            const char escaped = text[++at];
            if (escaped != '\'') as_json += '\\';
            as_json += escaped == 'x' ? "u00" : std::string(1, escaped);
        } else {
            as_json += text[at] == '"' ? "\\\"" : std::string(1, text[at]);
        }
    }
    return std::nullopt;
}

/// Takes a number or a truth value off the front of `text`.
std::optional<std::string> take_bare(std::string_view& text) {
    const std::string_view word = text.substr(0, text.find_first_of(", \n"));
    text.remove_prefix(word.size());
    double number = 0;
    const bool numeric =
        word.find_first_of("0123456789") != std::string_view::npos && read_whole(word, number);
    const std::string lower = tomnn::lower_case(word);
    if (numeric || lower == "true" || lower == "false") return std::string(word);
    return std::nullopt;
}

/// What stands between the brackets of a list: values, with commas or only space between them.
std::optional<Texts> literal_items(std::string_view text) {
    Texts items;
    while (!(text = tomnn::trim(text)).empty()) {
        const auto item = text[0] == '\'' || text[0] == '"' ? take_quoted(text) : take_bare(text);
        if (!item || (!text.empty() && text[0] != ',' && !tomnn::is_space_byte(text[0]))) {
            return std::nullopt;
        }
        items.push_back(*item);
        text = tomnn::trim(text);
        if (text.starts_with(',')) text.remove_prefix(1);
    }
    return items;
}

/// For each bracket that opens and is closed, the place of its partner; otherwise its own place.
std::vector<std::size_t> partners_in(std::string_view text) {
    std::vector<std::size_t> partners(text.size()), open;
    for (std::size_t at = 0; at < text.size(); ++at) {
        partners[at] = at;
        if (opening.find(text[at]) != std::string_view::npos) open.push_back(at);
        if (!open.empty() && text[at] == closing[opening.find(text[open.back()])]) {
            partners[open.back()] = at;
            open.pop_back();
        }
    }
    return partners;
}

Texts separated_items(std::string_view text, const std::vector<std::size_t>& partners) {
    char separator = ',';
    for (const char rarer : {';', '|'}) {
        separator = text.find(rarer) != std::string_view::npos ? rarer : separator;
    }
    Texts items;
    for (std::size_t start = 0, at = 0; at <= text.size(); ++at) {
        if (at < text.size() && text[at] != separator) {
            if (separator == ',') at = partners[at];
            continue;
        }
        items.emplace_back(text.substr(start, at - start));
        start = at + 1;
    }
    // A separator at either end is no empty choice.
    if (tomnn::trim(items.back()).empty()) items.pop_back();
    if (!items.empty() && tomnn::trim(items.front()).empty()) items.erase(items.begin());
    return items;
}

}  // namespace

std::optional<std::vector<std::string>> printed_list(std::string_view text) {
    text = tomnn::trim(text);
    if (!text.starts_with('[') || !text.ends_with(']')) return std::nullopt;
    return literal_items(text.substr(1, text.size() - 2));
}

std::vector<std::string> split_choices(std::string_view text, const std::string& place) {
    text = tomnn::trim(text);
    const std::vector<std::size_t> partners = partners_in(text);
    const std::size_t kind = text.size() < 2 ? std::string_view::npos : opening.find(text[0]);
    if (kind != std::string_view::npos && text.back() == closing[kind]) {
        if (auto items = literal_items(text.substr(1, text.size() - 2))) return *items;
    }
    const bool enclosed = text.size() > 3 && partners[0] == text.size() - 1;
    if (enclosed || text.starts_with("['") || text.starts_with("[\"") ||
        text.starts_with("array(")) {
        throw tomnn::InputError(fmt::format(
            R"({} holds {:.60}, which is no list that can be read; write it as JSON, as in ["a", "b"])",
            place, text));
    }
    return separated_items(text, partners);
}

const std::string& choice_at(const std::vector<std::string>& choices, std::string_view answer,
                             const std::string& kind, const std::string& place) {
    if (choices.empty()) {
        throw tomnn::InputError(
            fmt::format("{}: task.answer_is = \"{}\" needs choices, and this record has none; set "
                        "task.choices_field to the field or the columns that hold them",
                        place, kind));
    }
    std::size_t index = choices.size();
    std::string_view core = answer;
    if (kind == "index") {
        if (core.ends_with(".0")) core.remove_suffix(2);  // as pandas writes it beside a gap
        if (!read_whole(core, index)) index = choices.size();
    } else {
        if (core.starts_with('(')) core.remove_prefix(1);
        if (core.ends_with(')') || core.ends_with('.')) core.remove_suffix(1);
        const std::string lower = tomnn::lower_case(core);
        if (lower.size() == 1 && lower[0] >= 'a' && lower[0] <= 'z') index = lower[0] - 'a';
    }
    if (index < choices.size() && !choices[index].empty()) return choices[index];
    const std::size_t last = choices.size() - 1;
    const std::string range =
        kind == "index"
            ? fmt::format("0 to {}", last)
            : fmt::format("A to {}", static_cast<char>('A' + std::min<std::size_t>(last, 25)));
    throw tomnn::InputError(
        fmt::format("{}: the answer '{:.60}' is not the {} of a choice that is filled in; they go "
                    "from {}. Correct it, or task.answer_is",
                    place, answer, kind, range));
}

}  // namespace data_file
