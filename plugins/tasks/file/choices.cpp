#include "choices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "record_fields.hpp"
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

/// The length of "A. ", "(a)", "a )" or "A: " for the letter of choice `place`, at the start; or 0.
std::size_t letter_length(std::string_view text, std::size_t place) {
    const std::string start = tomnn::lower_case(text.substr(0, 3));
    for (const char* form : {"{}. ", "{}: ", "{})", "{} )", "({})"}) {
        const std::string letter =
            fmt::format(fmt::runtime(form), static_cast<char>('a' + place % 26));
        if (place < 26 && start.starts_with(letter) && text.size() > letter.size())
            return letter.size();
    }
    return 0;
}

/// Without the marks in "(B)" or "B.".
std::string_view bare_letter(std::string_view answer) {
    if (answer.starts_with('(')) answer.remove_prefix(1);
    if (answer.ends_with(')') || answer.ends_with('.')) answer.remove_suffix(1);
    return answer;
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

std::optional<Choices> lettered_choices(std::string_view text) {
    if (letter_length(text, 0) == 0) return std::nullopt;
    // The next letter is written as the first is.
    const std::size_t within = text.starts_with('(') ? 1 : 0;
    std::string next(text.substr(0, letter_length(text, 0)));
    Choices choices;
    while (!text.empty()) {
        ++next[within];
        std::size_t end = text.find(next, 1);
        while (end != text.npos && std::string_view(",;| \n\t").find(text[end - 1]) == text.npos)
            end = text.find(next, end + 1);
        const std::string_view choice = text.substr(0, end);
        choices.texts.emplace_back(choice.substr(0, choice.find_last_not_of(",;| \n\t") + 1));
        text.remove_prefix(choice.size());
    }
    take_letters(choices);
    return choices.names.empty() ? std::nullopt : std::optional(choices);
}

void take_letters(Choices& choices) {
    Choices bare;
    for (const std::string_view text : choices.texts) {
        const std::size_t length = letter_length(text, bare.texts.size());
        if (length == 0 && !text.empty()) return;
        bare.names.emplace_back(1, static_cast<char>('A' + bare.texts.size()));
        bare.texts.emplace_back(tomnn::trim(text.substr(length)));
    }
    if (bare.texts.size() < 2 || bare.texts[1].empty()) return;
    choices.texts = std::move(bare.texts);
    if (choices.names.empty()) choices.names = std::move(bare.names);
}

std::string choice_named(const Choices& choices, std::string_view answer) {
    for (std::size_t at = 0; at < choices.names.size(); ++at) {
        const std::size_t length = letter_length(answer, at);
        if (same_name(choices.names[at], answer) ||
            same_name(choices.names[at], bare_letter(answer)) ||
            (length > 0 && tomnn::trim(answer.substr(length)) == choices.texts[at]))
            return choices.texts[at];
    }
    return "";
}

std::string choice_at(const Choices& choices, std::string_view answer, const std::string& kind,
                      const std::string& place) {
    const std::size_t count = choices.texts.size();
    if (count == 0) {
        throw tomnn::InputError(
            fmt::format("{}: task.answer_is = \"{}\" needs choices, and this record has none; set "
                        "task.choices_field to the field or the columns that hold them",
                        place, kind));
    }
    const std::size_t first = kind == "number" ? 1 : 0;
    std::size_t number = SIZE_MAX;
    if (kind != "letter") {
        // pandas writes 1 as 1.0 beside a gap.
        if (!read_whole(answer.substr(0, answer.size() - (answer.ends_with(".0") ? 2 : 0)), number))
            number = SIZE_MAX;
    } else if (const std::string letter = tomnn::lower_case(bare_letter(answer));
               letter.size() == 1 && letter[0] >= 'a' && letter[0] <= 'z') {
        number = letter[0] - 'a';
    }
    // Choices that carry labels may have them in any order, or have digits.
    if (std::string named = kind == "letter" ? choice_named(choices, answer) : ""; !named.empty())
        return named;
    if (number - first < count && !choices.texts[number - first].empty())
        return choices.texts[number - first];
    const std::string range =
        kind == "letter"
            ? fmt::format("A to {}", static_cast<char>('A' + std::min<std::size_t>(count - 1, 25)))
            : fmt::format("{} to {}", first, first + count - 1);
    std::string advice;
    if (kind == "index" && number == count) advice = ":\n    answer_is = \"number\"";
    if (kind == "number" && number == 0) advice = ":\n    answer_is = \"index\"";
    throw tomnn::InputError(
        fmt::format("{}: the answer '{:.60}' is not the {} of a choice that is filled in; they go "
                    "from {}. Correct it, or task.answer_is{}",
                    place, answer, kind, range, advice));
}

}  // namespace data_file
