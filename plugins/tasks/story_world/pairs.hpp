#pragma once

#include <optional>

#include "plots.hpp"

namespace story_world {

/// The story with one event changed, so that `query` has another answer; if there is such a change.
/// "move" gives a move another container, "secret" takes a spy or a distraction away, and "claim"
/// takes a claim away.
std::optional<Story> varied(const Config& config, const Story& story, const Query& query,
                            const std::string& kind, tomnn::Random random);

}  // namespace story_world
