#include "beliefs.hpp"

#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <limits>
#include <ranges>

namespace stories {
namespace {

constexpr People everyone = ~People{0};

/// One event that says where the object is, as it is known to whoever's view this is.
struct Evidence {
    Belief belief;
    People witnesses, seeming_witnesses;
    int speaker = none;
    People convinced = everyone, seeming_convinced = everyone;
    bool is_believed = true;  ///< by whoever's view this is
};
using View = boost::container::small_vector<Evidence, 16>;

/// Follows the object's room through a story.
class Room {
  public:
    explicit Room(int number) : number_(number) {
        left_.fill(never);
        spied_.fill(never);
    }

    void follow(const Event& event, std::int64_t time) {
        if (event.act == Act::enter) {
            set_present(event.room == number_ ? present_ | event.group : present_ & ~event.group,
                        time);
        }
        if (event.act == Act::leave) set_present(present_ & ~only(event.actor), time);
        if (event.is_speech() || event.room != number_) return;
        for (People rest = event.spies; rest != 0; rest &= rest - 1)
            spied_[std::countr_zero(rest)] = time;
    }

    int number() const { return number_; }
    People present() const { return present_; }

    /// Those who last saw the room before `speaker` left it, or have never seen it.
    People trusting(int speaker, bool with_spying) const {
        People people = 0;
        for (int listener = 0; listener < most_people; ++listener) {
            const auto seen = std::max(left_[listener], with_spying ? spied_[listener] : never);
            if (seen == never || seen < left_[speaker]) people |= only(listener);
        }
        return people;
    }

  private:
    static constexpr std::int64_t never = -1, not_yet = std::numeric_limits<std::int64_t>::max();

    void set_present(People now, std::int64_t time) {
        for (People changed = now ^ present_; changed != 0; changed &= changed - 1) {
            const int person = std::countr_zero(changed);
            left_[person] = has(now, person) ? not_yet : time;
        }
        present_ = now;
    }

    int number_;
    People present_ = 0;
    std::array<std::int64_t, most_people> left_{}, spied_{};
};

bool reaches(const Event& speech, const Story& story, const std::vector<int>& named) {
    return !story.shallow_speech || named.size() == 1 ||
           (named.size() == 2 && std::ranges::count(named, speech.actor) > 0);
}

/// The narrator's view, who believes no claim.
View all_evidence(const Story& story, const Query& query, Blindness blindness) {
    const auto first = std::ranges::find_if(
        story.events, [&](const Event& event) { return event.places(query.object); });
    View view;
    if (first == story.events.end()) return view;
    Room room(first->room);
    int place = none;
    for (std::size_t at = 0; at < story.events.size(); ++at) {
        const Event& event = story.events[at];
        room.follow(event, static_cast<std::int64_t>(at));
        const auto add = [&](int container, People seeming) -> Evidence& {
            const People real = (seeming | event.spies) & ~event.distracted;
            return view.emplace_back(
                Evidence{{container, at}, blindness.secrets ? seeming : real, seeming});
        };
        if (event.places(query.object)) place = event.container;
        const bool shown = story.open_containers && event.act == Act::enter &&
                           event.room == room.number() && place != none;
        if (event.places(query.object) || shown) add(place, room.present());
        if (!event.is_speech() || event.object != query.object || blindness.speech ||
            !reaches(event, story, query.named))
            continue;
        Evidence& claim = add(event.container,
                              event.act == Act::claim ? everyone : event.group | only(event.actor));
        claim.speaker = event.actor;
        claim.is_believed = false;
        if (blindness.doubt) continue;
        claim.convinced = room.trusting(event.actor, !blindness.secrets);
        claim.seeming_convinced = room.trusting(event.actor, false);
    }
    return view;
}

/// What `person` makes of it. They know only how things seem to go for the others.
View replayed(const View& view, int person) {
    View own;
    for (Evidence evidence : view) {
        if (!has(evidence.witnesses, person)) continue;
        if (person == evidence.speaker) {
            // Who believes a claim takes its speaker to be sincere, so is_believed stays.
            evidence.seeming_convinced = everyone;
        } else {
            evidence.is_believed = has(evidence.convinced, person);
        }
        evidence.witnesses = evidence.seeming_witnesses;
        evidence.convinced = evidence.seeming_convinced;
        own.push_back(evidence);
    }
    return own;
}

std::optional<Belief> last_believed(const View& view) {
    for (const Evidence& evidence : view | std::views::reverse) {
        if (evidence.is_believed) return evidence.belief;
    }
    return std::nullopt;
}

}  // namespace

std::optional<Belief> belief_of(const Story& story, const Query& query, Blindness blindness) {
    View view = all_evidence(story, query, blindness);
    for (const int person : query.named) view = replayed(view, person);
    return last_believed(view);
}

int answer_to(const Story& story, const Query& query, Blindness blindness) {
    if (const auto belief = belief_of(story, query, blindness)) return belief->container;
    const View all = all_evidence(story, query, blindness);
    View view = replayed(all, query.named.at(0));
    std::optional<Belief> belief = last_believed(view);
    if (!belief) return std::ranges::find(all, none, &Evidence::speaker)->belief.container;
    for (const int person : query.named | std::views::drop(1)) {
        const View theirs = replayed(view, person);
        const std::optional<Belief> earlier = last_believed(theirs);
        if (!earlier || earlier->event == belief->event) continue;
        view = theirs;
        belief = earlier;
    }
    return belief->container;
}

}  // namespace stories
