#pragma once

// The belief engine: docs/story_world.md states its rules.

#include <optional>

#include "story.hpp"

namespace stories {

/// What a rival rule leaves out of account.
struct Blindness {
    bool secrets = false;  ///< spies and distraction
    bool speech = false;
    bool doubt = false;  ///< every listener believes every speaker
};

struct Belief {
    int container;
    std::size_t event;  ///< the one that it comes from
};

/// Replays what the first name perceived, then what the second seemed to them to perceive, and so
/// on. None if that leaves nothing about the object, so that the story gives no answer.
std::optional<Belief> belief_of(const Story& story, const Query& query, Blindness blindness = {});

/// belief_of(), or where that has no answer, the convention of Wang and Wang (arXiv:2509.25343): a
/// name is passed over unless those before it saw that person miss something. If the first name
/// knows nothing, it is the object's first place. The story must place the object.
int answer_to(const Story& story, const Query& query, Blindness blindness = {});

}  // namespace stories
