// bAbI's numbered lines, which ToMi and others share.

#include <fmt/format.h>

#include <charconv>

#include "choices.hpp"
#include "readers.hpp"
#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace data_file {
namespace {

constexpr std::size_t max_story_bytes = 1 << 16;

/// Some dialects follow a sentence with a tab and the numbers of those who observe it.
bool is_observed_sentence(const std::vector<std::string_view>& columns) {
    const std::string_view sentence = tomnn::trim(columns[0]);
    return columns.size() == 2 && (sentence.ends_with('.') || sentence.ends_with('!')) &&
           columns[1].find_first_not_of("0123456789, ") == std::string_view::npos;
}

}  // namespace

std::int64_t take_line_number(std::string_view& line) {
    std::int64_t number = 0;
    const std::size_t digits =
        std::from_chars(line.data(), line.data() + line.size(), number).ptr - line.data();
    if (number <= 0 || digits == line.size() || !tomnn::is_space_byte(line[digits])) return 0;
    line = tomnn::trim(line.substr(digits));
    return number;
}

Items read_babi(std::string_view text, const std::string& source) {
    using tomnn::trim;
    Items items;
    std::string story;
    std::size_t first_of_story = 0;
    const auto end_story = [&] {
        // Each question sees the story so far; the last one's context is the longest.
        const std::string name =
            first_of_story < items.size() ? items.back().example.context : std::string();
        for (; first_of_story < items.size(); ++first_of_story) {
            if (items[first_of_story].example.context != name) items[first_of_story].story = name;
        }
        story.clear();
    };
    std::int64_t number = 0;
    for (const std::string_view whole : tomnn::split_text(text, '\n')) {
        ++number;
        std::string_view line = trim(whole);
        if (line.empty()) continue;
        const auto place = [&] { return fmt::format("{}:{}", source, number); };
        const auto fail = [&](std::string_view problem) {
            throw tomnn::InputError(fmt::format("{}: {}", place(), problem));
        };
        const std::int64_t in_story = take_line_number(line);
        if (in_story == 0) {
            fail("a bAbI line starts with its number in the story, as in '1 Mary left.'");
        }
        if (in_story == 1) end_story();
        const auto columns = tomnn::split_text(line, '\t');
        if (columns.size() > 1 && !is_observed_sentence(columns)) {
            tomnn::Question question{
                std::string(trim(columns[0])), tomnn::single_spaced(trim(columns[1])), {}};
            if (question.answer.empty()) fail("the answer after the tab is empty");
            // After the supporting facts, some dialects list the choices.
            if (columns.size() > 3 && columns[3].find('|') != std::string_view::npos) {
                for (const std::string& choice : split_choices(columns[3], place())) {
                    question.choices.push_back(tomnn::single_spaced(trim(choice)));
                }
                std::erase(question.choices, "");
            }
            items.push_back({{story, {std::move(question)}}});
            continue;
        }
        if (columns.size() == 1 && line.find('?') != std::string_view::npos) {
            fail("a question needs a tab, then its answer");
        }
        story += fmt::format("{}{}", story.empty() ? "" : "\n", trim(columns[0]));
        if (story.size() > max_story_bytes) {
            fail(
                "the story is longer than the limit of 64 KiB; each starts again at line number 1");
        }
    }
    end_story();
    return items;
}

void add_trace(std::string_view text, const std::string& source, Items& items) {
    std::size_t count = 0;
    std::int64_t number = 0;
    for (const std::string_view line : tomnn::split_text(text, '\n')) {
        ++number;
        if (tomnn::trim(line).empty() || count++ >= items.size()) continue;
        const auto parts = tomnn::split_text(line, ',');  // the story's events come first
        if (parts.size() < trace_tags.size()) {
            throw tomnn::InputError(fmt::format(
                "{}:{}: a line of a trace ends with its question's type, a comma and its story's "
                "type; correct it, or rename the file to go without its tags",
                source, number));
        }
        auto part = parts.end() - std::ssize(trace_tags);
        for (const std::string& name : trace_tags) {
            items[count - 1].example.questions[0].tags.emplace_back(
                name, std::string(tomnn::trim(*part++)));
        }
    }
    if (count == items.size()) return;
    throw tomnn::InputError(
        fmt::format("{}: it has {} lines for the {} questions of the file beside it; give it one "
                    "for each, or rename it to go without its tags",
                    source, count, items.size()));
}

}  // namespace data_file
