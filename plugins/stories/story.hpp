#pragma once

// A story of people who enter rooms, move things, leave and talk. People, rooms, objects and
// containers are numbers from 0. The tasks story_world and file share this folder.

#include <cstdint>
#include <vector>

namespace stories {

inline constexpr int none = -1;
inline constexpr int most_people = 32;

using People = std::uint32_t;  ///< a bit for each person
constexpr People only(int person) { return People{1} << person; }
constexpr bool has(People people, int person) { return (people >> person & 1) != 0; }

enum class Act : std::uint8_t {
    enter,  ///< `group` enters `room`
    leave,  ///< `actor` leaves `room`
    show,   ///< `object` is seen to be in `container`, in `room`
    move,   ///< `actor` moves `object` to `container`, in `room`
    tell,   ///< `actor` tells `group`, in private, that `object` is in `container`
    claim,  ///< the same to everyone
    // These three change nothing.
    stay,
    gather,
    idle,
};

struct Event {
    Act act;
    int actor = none;
    People group = 0;
    int room = none, object = none, container = none;
    People spies = 0;       ///< they watch or listen, and nobody knows
    People distracted = 0;  ///< they miss it, and nobody knows

    bool is_speech() const { return act == Act::tell || act == Act::claim; }
    bool places(int thing) const {
        return (act == Act::show || act == Act::move) && object == thing;
    }
};

struct Story {
    std::vector<Event> events = {};
    /// When someone enters, all in the room see where its objects are.
    bool open_containers = false;
    /// As in Hi-ToM: a claim changes only what a listener believes, and what the speaker and a
    /// listener believe of each other.
    bool shallow_speech = false;
};

/// "Where does named[0] think named[1] thinks ... the object is?" Without names: where is it?
struct Query {
    int object;
    std::vector<int> named = {};

    bool operator==(const Query&) const = default;
};

}  // namespace stories
