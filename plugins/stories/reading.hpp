#pragma once

// Reads a story in the sentence forms of Hi-ToM, ToMi or Wang and Wang.

#include <optional>
#include <string>
#include <string_view>

#include "story.hpp"

namespace stories {

struct Reading {
    Story story;  ///< it places the query's object
    Query query;
    std::vector<std::string> containers;
    /// The belief engine's answer, if every sentence and the question were understood.
    std::optional<int> answer;
};

/// None unless someone enters a room, and `question` names an object that the story places. If
/// `text` is empty, the story is all but the last sentence of `question`.
std::optional<Reading> read_story(std::string_view text, std::string_view question);

}  // namespace stories
