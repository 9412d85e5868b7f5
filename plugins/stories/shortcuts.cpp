#include "shortcuts.hpp"

#include <algorithm>

namespace stories {
namespace {

struct Exit {
    std::size_t time;
    int container;  ///< that the object was in

    auto operator<=>(const Exit&) const = default;
};

/// The course of one object.
struct Trail {
    Trail(const Story& story, const Query& query) {
        constexpr Exit never{SIZE_MAX, none};
        first_exits.assign(std::max<std::size_t>(query.named.size(), 1), never);
        last_exits = first_exits;
        int room = none;
        for (std::size_t time = 0; time < story.events.size(); ++time) {
            const Event& event = story.events[time];
            if (event.places(query.object)) {
                if (places.empty()) room = event.room;
                if (places.empty() || places.back() != event.container)
                    places.push_back(event.container);
            }
            if (event.is_speech() && event.object == query.object) claimed = event.container;
            if (event.act != Act::leave || places.empty() || event.room != room) continue;
            for (std::size_t at = 0; at < query.named.size(); ++at) {
                if (query.named[at] != event.actor) continue;
                last_exits[at] = {time, places.back()};
                first_exits[at] = std::min(first_exits[at], last_exits[at]);
            }
        }
        for (auto* exits : {&first_exits, &last_exits})
            std::ranges::replace(*exits, never, Exit{never.time, places.back()});
    }

    std::vector<int> places;
    std::vector<Exit> first_exits, last_exits;  ///< of each name
    int claimed = none;
};

}  // namespace

std::array<int, shortcut_names.size()> shortcut_answers(const Story& story, const Query& query) {
    const Trail trail(story, query);
    const auto visits = [&](int container) { return std::ranges::count(trail.places, container); };
    return {trail.first_exits.front().container,
            trail.first_exits.back().container,
            std::ranges::min(trail.first_exits).container,
            std::ranges::max(trail.first_exits).container,
            trail.places.front(),
            trail.places.back(),
            std::ranges::max(trail.places, {}, visits),
            trail.claimed != none ? trail.claimed : trail.places.back()};
}

std::vector<int> answers_by_place(const Story& story, const Query& query) {
    Trail trail(story, query);
    std::vector<int> answers;
    for (auto* exits : {&trail.first_exits, &trail.last_exits}) {
        std::ranges::transform(*exits, std::back_inserter(answers), &Exit::container);
        std::ranges::sort(*exits);
        std::ranges::transform(*exits, std::back_inserter(answers), &Exit::container);
    }
    return answers;
}

}  // namespace stories
