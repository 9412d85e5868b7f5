#pragma once

// The rivals, and the questions that are picked so that rivals and shortcuts fail.

#include <array>
#include <functional>
#include <string_view>

#include "plots.hpp"

namespace story_world {

/// Wrong rules that do follow who perceived what.
inline constexpr std::array<std::string_view, 6> rival_names{
    "presence_only",     "no_secrets",        "no_speech",
    "believes_everyone", "first_person_only", "last_person_only"};
/// `query` has at least one name.
std::array<int, rival_names.size()> rival_answers(const Story& story, const Query& query);

/// What a reader must follow to be right, beside presence: "secrets", "speech", "both" or "none".
std::string needs_of(const Story& story, const Query& query);

struct PickedQuery {
    std::int64_t story;
    Query query;
};

/// config.hard_questions different questions on the stories that `story_at` gives. If a shortcut
/// is still more than 10 points above chance on them, that is an InputError.
std::vector<PickedQuery> hard_queries(const Config& config, int order,
                                      const std::function<Story(std::int64_t)>& story_at,
                                      tomnn::Random random);

}  // namespace story_world
