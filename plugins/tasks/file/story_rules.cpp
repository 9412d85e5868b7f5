#include "story_rules.hpp"

#include <algorithm>
#include <span>

#include "tomnn/text.hpp"
#include "tomnn/words.hpp"

namespace data_file {

/// A single letter keeps its case, or the label "A" would be found in every "a".
std::vector<std::string> StoryRules::words_in(std::string_view text) const {
    std::vector<std::string> words;
    for (const std::string_view word : tomnn::split_words(text, tomnn::WordBreaks::unicode))
        words.push_back(case_sensitive_ || word.size() == 1 ? std::string(word)
                                                            : tomnn::case_folded(word));
    return words;
}

StoryRules::StoryRules(const std::vector<std::string>& answers, bool case_sensitive)
    : case_sensitive_(case_sensitive) {
    for (const std::string& answer : answers) {
        const auto words = words_in(answer);
        if (!words.empty()) by_first_word_.emplace(words[0], Answer{words, &answer});
    }
}

std::vector<std::string> StoryRules::named_in(std::string_view story) const {
    const auto words = words_in(story);
    std::vector<std::string> named;
    for (std::span rest(words); !rest.empty();) {
        const Answer* longest = nullptr;
        for (auto [at, end] = by_first_word_.equal_range(rest[0]); at != end; ++at) {
            const Answer& answer = at->second;
            if (std::ranges::mismatch(answer.words, rest).in1 == answer.words.end() &&
                (longest == nullptr || answer.words.size() > longest->words.size())) {
                longest = &answer;
            }
        }
        if (longest != nullptr) named.push_back(*longest->text);
        rest = rest.subspan(longest != nullptr ? longest->words.size() : 1);
    }
    return named;
}

std::vector<tomnn::Rule> StoryRules::apply(std::string_view story) const {
    const std::vector<std::string> named = named_in(story);
    std::vector<std::string> different, first, last, most_frequent;
    std::map<std::string_view, int> counts;
    for (const std::string& answer : named) {
        if (counts[answer]++ == 0) different.push_back(answer);
    }
    if (!named.empty()) {
        first = {named.front()};
        last = {named.back()};
        most_frequent = {
            std::ranges::max(different, {}, [&](const std::string& one) { return counts[one]; })};
    }
    return {{std::string(guessing_rule), different},
            {"first_in_story", first},
            {"last_in_story", last},
            {"most_frequent_in_story", most_frequent}};
}

}  // namespace data_file
