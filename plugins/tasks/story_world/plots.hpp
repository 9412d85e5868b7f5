#pragma once

// Draws what happens in a story, and the questions about it.

#include "config.hpp"
#include "stories/story.hpp"
#include "tomnn/random.hpp"

namespace story_world {

using stories::Act;
using stories::Event;
using stories::People;
using stories::Query;
using stories::Story;

/// A story of training, or with `held_out` one of the tests. No story is of both, whatever the
/// seed and the words. Room r has the containers from r * config.containers on.
Story draw_story(const Config& config, bool held_out, tomnn::Random random);

/// A question of that order which the story answers. Its names differ, or if there are too few
/// people, each differs from the one before.
Query draw_query(const Config& config, const Story& story, int order, tomnn::Random& random);

/// The room that `object` is in.
int room_of(const Story& story, int object);

}  // namespace story_world
