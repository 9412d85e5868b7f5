#pragma once

// Simple rules for any file: they look only at which answers the story names.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tomnn/task.hpp"

namespace data_file {

class StoryRules {
  public:
    /// `answers` must outlive it.
    StoryRules(const std::vector<std::string>& answers, bool case_sensitive);

    /// A guess among the answers that `story` names, and the first, the last and the most frequent
    /// of them. Where it names none, each guesses among all choices.
    std::vector<tomnn::Rule> apply(std::string_view story) const;

  private:
    struct Answer {
        std::vector<std::string> words;
        const std::string* text;
    };
    /// In the story's order. At each word the longest answer counts, as in the tokeniser.
    std::vector<std::string> named_in(std::string_view story) const;

    std::vector<std::string> words_in(std::string_view text) const;

    bool case_sensitive_;
    std::multimap<std::string, Answer> by_first_word_;
};

inline constexpr std::string_view guessing_rule = "any_in_story";

}  // namespace data_file
