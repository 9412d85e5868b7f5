#pragma once

// Puts a story and its questions into words.

#include <string_view>

#include "plots.hpp"

namespace story_world {

/// The words of one story, each as its place in its pool.
struct Cast {
    Cast(const Config& config, bool held_out, tomnn::Random random);

    const std::vector<std::string>* name_pool;
    std::vector<int> names, rooms, objects, containers;
    /// Picks the forms of sentences, and the order within a list of names.
    tomnn::Random style;
};

/// A line for each sentence. An event is told alike whatever the other events are.
std::string story_text(const Config& config, const Story& story, const Cast& cast);
std::string question_text(const Config& config, const Query& query, const Cast& cast);

/// The fixed phrases of the wording.
std::vector<std::string> phrases_of(const Config& config);

}  // namespace story_world
