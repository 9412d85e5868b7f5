#include "pairs.hpp"

#include <algorithm>
#include <span>

#include "stories/beliefs.hpp"

namespace story_world {
namespace {

/// What is said of the object's place follows the move. Nothing is moved to where it is.
bool redirect(Story& story, std::size_t move, int container) {
    const int object = story.events[move].object;
    story.events[move].container = container;
    int place = stories::none;
    for (Event& event : story.events) {
        if (!event.places(object)) continue;
        if (event.act == Act::move && event.container == place) return false;
        if (event.act == Act::show && place != stories::none) event.container = place;
        place = event.container;
    }
    return true;
}

std::vector<Story> changes_at(const Config& config, const Story& story, std::size_t at,
                              const std::string& kind) {
    const Event& event = story.events[at];
    std::vector<Story> changed;
    for (int rank = 0; kind == "move" && event.act == Act::move && rank < config.containers;
         ++rank) {
        if (!redirect(changed.emplace_back(story), at, event.room * config.containers + rank))
            changed.pop_back();
    }
    for (const auto secret : {&Event::spies, &Event::distracted}) {
        if (kind == "secret" && event.*secret != 0)
            changed.emplace_back(story).events[at].*secret = 0;
    }
    if (kind == "claim" && event.is_speech())
        changed.emplace_back(story).events[at] = {.act = Act::idle, .actor = event.actor};
    return changed;
}

}  // namespace

std::optional<Story> varied(const Config& config, const Story& story, const Query& query,
                            const std::string& kind, tomnn::Random random) {
    const int answer = stories::answer_to(story, query);
    std::vector<Story> twins;
    for (std::size_t at = 0; at < story.events.size(); ++at) {
        for (Story& twin : changes_at(config, story, at, kind)) {
            const auto belief = stories::belief_of(twin, query);
            if (belief && belief->container != answer) twins.push_back(std::move(twin));
        }
    }
    if (twins.empty()) return std::nullopt;
    return twins[random.below(std::ssize(twins))];
}

}  // namespace story_world
