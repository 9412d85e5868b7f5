#include <utility>

#include "scene.hpp"

namespace sally_anne {
namespace {

/// The places of rival_rules.
enum Rule : std::uint8_t {
    stop_at_failure,
    last_member_only,
    first_member_only,
    earliest_seen,
    first_and_last_member,
    last_two_members
};

constexpr unsigned only(int character) { return 1U << character; }

}  // namespace

Witnesses::Witnesses(const Scene& scene) : scene_(&scene) {
    People room = 0;
    int exits = 0;
    const auto leave = [&](int character) {
        room &= ~only(character);
        saw_leave_[character] = room;
        exits_[character] = exits++;
    };
    for (std::size_t step = 0; step < scene.turns.size(); ++step) {
        const int visitor = scene.turns[step].visitor;
        for (const int character : scene.structure->steps[step].entering) room |= only(character);
        if (visitor != nobody) room |= only(visitor);
        present_[step] = room;
        leave(scene.structure->steps[step].leaver);
        if (visitor != nobody) leave(visitor);
    }
}

Witnesses::People Witnesses::earliest_seen_by_first(const Characters& named) const {
    int earliest = named[0];
    for (const int other : named) {
        if ((saw_leave_[other] & only(named[0])) != 0 && exits_[other] < exits_[earliest]) {
            earliest = other;
        }
    }
    return only(named[0]) | only(earliest);
}

Witnesses::People Witnesses::chain_witnesses(std::size_t rival, const Characters& named) const {
    const People first = only(named[0]);
    People all = first, last = first, last_but_one = 0, witnesses = first;
    for (std::size_t place = 1; place < named.size(); ++place) {
        People asked = all;
        if (rival == last_member_only) asked = last;
        if (rival == first_member_only) asked = first;
        if (rival == first_and_last_member) asked = first | last;
        if (rival == last_two_members) asked = last_but_one | last;
        if ((saw_leave_[named[place]] & asked) == asked) {
            last_but_one = std::exchange(last, only(named[place]));
            all |= last;
            witnesses = asked | last;
        } else if (rival == stop_at_failure) {
            break;
        }
    }
    return witnesses;
}

int Witnesses::place_of_last_member(const Characters& named) const {
    People chain = only(named[0]);
    int last = 0;
    for (int place = 1; place < std::ssize(named); ++place) {
        if ((saw_leave_[named[place]] & chain) != chain) continue;
        chain |= only(named[place]);
        last = place;
    }
    return last;
}

int Witnesses::rival_answer(std::size_t rival, const Characters& named) const {
    const People witnesses =
        rival == earliest_seen ? earliest_seen_by_first(named) : chain_witnesses(rival, named);
    for (std::size_t step = scene_->turns.size(); step-- > 0;) {
        const int container = scene_->turns[step].container;
        if (container != nobody && (present_[step] & witnesses) == witnesses) return container;
    }
    return scene_->initial;
}

}  // namespace sally_anne
