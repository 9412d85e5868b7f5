#include "plots.hpp"

#include <algorithm>
#include <bit>

#include "stories/beliefs.hpp"

namespace story_world {
namespace {

using stories::none;
using stories::only;
using tomnn::Random;

int any_of(People people, Random& random) {
    for (auto skipped = random.below(std::popcount(people)); skipped > 0; --skipped)
        people &= people - 1;
    return std::countr_zero(people);
}

class Plotter {
  public:
    Plotter(const Config& config, Random random)
        : config_(config),
          random_(random),
          everyone_(only(config.characters) - 1),
          places_(config.objects, none) {
        story.open_containers = config.open_containers;
        story.shallow_speech = config.shallow_speech;
        for (int object = 0; object < config.objects; ++object)
            rooms_.push_back(below(config.rooms));
        for (int left = 1 + below(config.episodes); left > 0; --left) add_episode();
    }

    Story story;
    bool has_lie = false, has_secret = false;

  private:
    int below(int bound) { return static_cast<int>(random_.below(bound)); }
    bool happens(double probability) { return random_.uniform() < probability; }

    /// One of `people`, with that probability.
    People secretly(People people, double probability) {
        if (people == 0 || !happens(probability)) return 0;
        has_secret = true;
        return only(any_of(people, random_));
    }

    int other_container(int room, int than) {
        const int first = room * config_.containers;
        return first + (than - first + 1 + below(config_.containers - 1)) % config_.containers;
    }

    /// Mostly the episode's own object, and otherwise any that has been seen in its room.
    int object_beside(int own) {
        const int other = below(config_.objects);
        return happens(0.5) && places_[other] != none && rooms_[other] == rooms_[own] ? other : own;
    }

    void add(const Event& event) {
        story.events.push_back(event);
        if (!happens(config_.idle_probability)) return;
        story.events.push_back({.act = Act::idle, .actor = below(config_.characters)});
    }

    /// Everyone is in the first episode, so that a chain of any names has something to go by.
    void add_episode() {
        const int object = below(config_.objects), room = rooms_[object];
        People group = everyone_;
        for (int absent = story.events.empty() ? 0 : below(config_.characters - 1); absent > 0;
             --absent)
            group &= ~only(any_of(group, random_));
        add({.act = Act::enter, .group = group, .room = room});
        if (places_[object] == none || config_.open_containers) {
            if (places_[object] == none)
                places_[object] = room * config_.containers + below(config_.containers);
            add({.act = Act::show, .room = room, .object = object, .container = places_[object]});
        }
        int returns = 0;
        for (People present = group; present != 0;) {
            if (present != everyone_ && returns < config_.characters &&
                happens(config_.return_probability)) {
                const People comer = only(any_of(everyone_ & ~present, random_));
                add({.act = Act::enter, .group = comer, .room = room});
                present |= comer;
                group |= comer;
                ++returns;
            }
            const int actor = any_of(present, random_);
            add_turn(actor, object_beside(object), present);
            present &= ~only(actor);
        }
        add({.act = Act::gather, .group = group});
        for (int claims = 0; claims < 2; ++claims) {
            if (happens(config_.speech_probability)) add_claim(object);
        }
    }

    void add_turn(int actor, int object, People present) {
        const int room = rooms_[object];
        if (happens(config_.move_probability)) {
            places_[object] = other_container(room, places_[object]);
            add({.act = Act::move,
                 .actor = actor,
                 .room = room,
                 .object = object,
                 .container = places_[object],
                 .spies = secretly(everyone_ & ~present, config_.spy_probability),
                 .distracted = secretly(present & ~only(actor), config_.distraction_probability)});
        } else {
            add({.act = Act::stay, .actor = actor, .room = room});
        }
        add({.act = Act::leave, .actor = actor, .room = room});
    }

    void add_claim(int object) {
        const int speaker = below(config_.characters);
        const auto own = stories::belief_of(story, {object, {speaker}});
        if (!own) return;
        Event claim{
            .act = Act::claim, .actor = speaker, .object = object, .container = own->container};
        if (happens(config_.lie_probability)) {
            claim.container = other_container(rooms_[object], own->container);
            has_lie = true;
        }
        const People others = everyone_ & ~only(speaker);
        if (happens(config_.public_probability)) {
            claim.distracted = secretly(others, config_.distraction_probability);
        } else {
            claim.act = Act::tell;
            claim.group = only(any_of(others, random_));
            claim.spies = secretly(others & ~claim.group, config_.spy_probability);
        }
        add(claim);
    }

    const Config& config_;
    Random random_;
    People everyone_;
    std::vector<int> rooms_, places_;  // of each object
};

/// Numbers things from 1, in the order in which they come.
class Ranks {
  public:
    std::uint64_t of(int thing) {
        if (thing == none) return 0;
        if (ranks_.at(thing) == 0) ranks_[thing] = ++count_;
        return ranks_[thing];
    }

  private:
    std::array<std::uint8_t, 256> ranks_{};
    std::uint8_t count_ = 0;
};

/// The same for stories that differ only in their words, and in what changes nothing.
std::uint64_t plot_of(const Story& story) {
    Ranks people, rooms, objects, containers;
    for (const Event& event : story.events) {
        if (event.act == Act::leave) people.of(event.actor);  // everyone leaves the first room
    }
    std::uint64_t hash = 0;
    const auto add = [&](std::uint64_t value) { hash = Random::scramble(hash + value + 1); };
    for (const Event& event : story.events) {
        if (event.act >= Act::stay) continue;
        add(static_cast<std::uint64_t>(event.act) | people.of(event.actor) << 8 |
            rooms.of(event.room) << 16 | objects.of(event.object) << 24 |
            containers.of(event.container) << 32);
        for (const People some : {event.group, event.spies, event.distracted}) {
            std::uint64_t ranked = 0;
            for (People rest = some; rest != 0; rest &= rest - 1)
                ranked |= std::uint64_t{1} << people.of(std::countr_zero(rest));
            add(ranked);
        }
    }
    return hash;
}

}  // namespace

Story draw_story(const Config& config, bool held_out, Random random) {
    constexpr int plots_for_each_held_out = 4, most_tries = 100'000;
    for (int tries = 0; tries < most_tries; ++tries) {
        Plotter plotter(config, random.stream(tries));
        if (config.hold_out == "combinations" &&
            (plotter.has_lie && plotter.has_secret) != held_out)
            continue;
        if ((plot_of(plotter.story) % plots_for_each_held_out == 0) == held_out)
            return std::move(plotter.story);
    }
    config.given.reject("hold_out",
                        "finds too few different plots to divide between training and tests; raise "
                        "task.characters or task.episodes, or take the probabilities away from 0 "
                        "and 1");
}

Query draw_query(const Config& config, const Story& story, int order, Random& random) {
    const People everyone = only(config.characters) - 1;
    while (true) {
        Query query{static_cast<int>(random.below(config.objects))};
        if (config.first_object_only)
            query.object = std::ranges::find(story.events, Act::show, &Event::act)->object;
        for (People taken = 0; std::ssize(query.named) < order;) {
            const int next = any_of(everyone & ~taken, random);
            query.named.push_back(next);
            taken = only(next) | (order <= config.characters ? taken : 0);
        }
        if (stories::belief_of(story, query)) return query;
    }
}

int room_of(const Story& story, int object) {
    return std::ranges::find_if(story.events,
                                [&](const Event& event) { return event.places(object); })
        ->room;
}

}  // namespace story_world
