#pragma once

// Simple rules that answer a query without following who perceived what.

#include <array>
#include <string_view>

#include "story.hpp"

namespace stories {

inline constexpr std::array<std::string_view, 8> shortcut_names{
    "first_named",      "last_named",     "earliest_leaver", "latest_leaver",
    "initial_location", "final_location", "most_frequent",   "last_claim"};

/// The container that each gives. A person stands for where the object was when they first left
/// its room, and for its last place if they never did. The story must place the object.
std::array<int, shortcut_names.size()> shortcut_answers(const Story& story, const Query& query);

/// Those of every rule of the form "the i-th named" or "the i-th of them to leave", by their first
/// and by their last exits.
std::vector<int> answers_by_place(const Story& story, const Query& query);

}  // namespace stories
