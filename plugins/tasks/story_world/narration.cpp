#include "narration.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "tomnn/text.hpp"

namespace story_world {
namespace {

using Forms = std::vector<std::string_view>;

/// "Where does", a name, `first`, then a name and `further` for each higher order, then the object.
struct Asking {
    std::string_view alone, first, further;
};

struct Wording {
    std::map<Act, Forms> events;  ///< an act without forms is not told
    Forms watched, overheard, distracted;
    std::vector<Asking> askings;
};

const Wording& wording_of(const Config& config) {
    static const Wording plain{
        {{Act::enter, {"{group} entered the {room}."}},
         {Act::leave, {"{actor} left the {room}."}},
         {Act::show, {"The {object} is in the {container}."}},
         {Act::move, {"{actor} moved the {object} to the {container}."}},
         {Act::tell, {"{actor} told {group} in private that the {object} is in the {container}."}},
         {Act::claim, {"{actor} told everyone that the {object} is in the {container}."}},
         {Act::idle, {"{actor} likes the {any_object}."}}},
        {"{group} secretly watched that."},
        {"{group} secretly overheard that."},
        {"{group} was distracted and missed that."},
        {{"think", "think", "thinks"}}};
    static const Wording varied{
        {{Act::enter,
          {"{group} entered the {room}.", "{group} came into the {room}.",
           "Into the {room} walked {group}."}},
         {Act::leave,
          {"{actor} left the {room}.", "{actor} went out of the {room}.",
           "Out of the {room} walked {actor}."}},
         {Act::show,
          {"The {object} is in the {container}.", "The {container} holds the {object}."}},
         {Act::move,
          {"{actor} moved the {object} to the {container}.",
           "{actor} put the {object} into the {container}.",
           "The {object} was taken to the {container} by {actor}."}},
         {Act::tell,
          {"{actor} told {group} in private that the {object} is in the {container}.",
           "{actor} whispered to {group} that the {container} holds the {object}."}},
         {Act::claim,
          {"{actor} told everyone that the {object} is in the {container}.",
           "{actor} announced to all that the {container} holds the {object}."}},
         {Act::stay, {"{actor} waited for a while.", "{actor} touched nothing."}},
         {Act::idle,
          {"{actor} likes the {any_object}.", "{actor} once painted the {any_container}."}}},
        {"{group} secretly watched that.", "Unnoticed, {group} saw it through a window."},
        {"{group} secretly overheard that.", "Unnoticed, {group} heard it through a door."},
        {"{group} was distracted and missed that.", "Lost in thought, {group} did not notice."},
        {{"think", "think", "thinks"}, {"believe that", "believe that", "believes that"}}};
    static const Wording hi_tom{
        {{Act::enter, {"{group} entered the {room}."}},
         {Act::leave, {"{actor} exited the {room}."}},
         {Act::show, {"The {object} is in the {container}."}},
         {Act::move, {"{actor} moved the {object} to the {container}."}},
         {Act::tell, {"{actor} privately told {group} that the {object} is in the {container}."}},
         {Act::claim, {"{actor} publicly claimed that {object} is in the {container}."}},
         {Act::stay, {"{actor} made no movements and stayed in the {room} for 1 minute."}},
         {Act::gather, {"{group} entered the waiting_room."}},
         {Act::idle,
          {"{actor} likes the {any_container}.", "{actor} dislikes the {any_object}.",
           "{actor} saw a cat.", "{actor} saw a dog.", "{actor} saw a monkey.",
           "{actor} saw a mouse.", "{actor} lost his gloves.", "{actor} lost his phone.",
           "{actor} lost his watch."}}},
        plain.watched,
        plain.overheard,
        plain.distracted,
        {{"really think", "think", "thinks"}}};
    if (config.wording == "plain") return plain;
    return config.wording == "varied" ? varied : hi_tom;
}

std::vector<int> drawn(int count, const std::vector<std::string>& pool, tomnn::Random& random) {
    std::vector<int> places;
    while (std::ssize(places) < count) {
        const auto place = static_cast<int>(random.below(std::ssize(pool)));
        if (std::ranges::count(places, place) == 0) places.push_back(place);
    }
    return places;
}

template <class Item>
const Item& one_of(const std::vector<Item>& items, tomnn::Random& random) {
    return items[random.below(std::ssize(items))];
}

/// "A, B and C", in any order.
std::string listed(People group, const Cast& cast, tomnn::Random& random) {
    std::vector<int> names;
    for (; group != 0; group &= group - 1) names.push_back(cast.names[std::countr_zero(group)]);
    random.shuffle(names);
    std::string text;
    for (std::size_t at = 0; at < names.size(); ++at) {
        if (at > 0) text += at + 1 < names.size() ? ", " : " and ";
        text += (*cast.name_pool)[names[at]];
    }
    return text;
}

}  // namespace

Cast::Cast(const Config& config, bool held_out, tomnn::Random random)
    : name_pool(held_out && config.hold_out == "names" ? &config.held_out_names : &config.names),
      names(drawn(config.characters, *name_pool, random)),
      rooms(drawn(config.rooms, config.room_words, random)),
      objects(drawn(config.objects, config.object_words, random)),
      containers(drawn(config.rooms * config.containers, config.container_words, random)),
      style(random.stream("style")) {}

std::string story_text(const Config& config, const Story& story, const Cast& cast) {
    const Wording& wording = wording_of(config);
    const auto word = [](const std::vector<std::string>& pool, const std::vector<int>& places,
                         int number) {
        return number == stories::none ? std::string_view() : pool[places[number]];
    };
    std::string text;
    for (std::size_t at = 0; at < story.events.size(); ++at) {
        const Event& event = story.events[at];
        const auto say = [&](const Forms& forms, People group, std::uint64_t part) {
            tomnn::Random random = cast.style.stream(at).stream(part);
            const std::string_view form = one_of(forms, random);
            const std::string names = listed(group, cast, random);
            const std::string& any_object = one_of(config.object_words, random);
            if (!text.empty()) text += '\n';
            fmt::format_to(
                std::back_inserter(text), fmt::runtime(form), fmt::arg("group", names),
                fmt::arg("actor", word(*cast.name_pool, cast.names, event.actor)),
                fmt::arg("room", word(config.room_words, cast.rooms, event.room)),
                fmt::arg("object", word(config.object_words, cast.objects, event.object)),
                fmt::arg("container",
                         word(config.container_words, cast.containers, event.container)),
                fmt::arg("any_object", any_object),
                fmt::arg("any_container", one_of(config.container_words, random)));
        };
        if (wording.events.contains(event.act)) say(wording.events.at(event.act), event.group, 0);
        if (event.spies != 0)
            say(event.is_speech() ? wording.overheard : wording.watched, event.spies, 1);
        if (event.distracted != 0) say(wording.distracted, event.distracted, 2);
    }
    return text;
}

std::string question_text(const Config& config, const Query& query, const Cast& cast) {
    const std::string& object = config.object_words[cast.objects[query.object]];
    if (query.named.empty()) return fmt::format("Where is the {} really?", object);
    tomnn::Random random = cast.style.stream("question");
    const Asking& asking = one_of(wording_of(config).askings, random);
    std::string text = "Where does";
    std::string_view verb = query.named.size() == 1 ? asking.alone : asking.first;
    for (const int person : query.named) {
        text += fmt::format(" {} {}", (*cast.name_pool)[cast.names[person]],
                            std::exchange(verb, asking.further));
    }
    return fmt::format("{} the {} is?", text, object);
}

std::vector<std::string> phrases_of(const Config& config) {
    const Wording& wording = wording_of(config);
    Forms forms{"Where is the {} really?", "Where does {} the {} is?", "{}, {} and {}"};
    const auto add = [&](const Forms& more) {
        forms.insert(forms.end(), more.begin(), more.end());
    };
    for (const auto& [act, of_act] : wording.events) add(of_act);
    for (const Forms* secret : {&wording.watched, &wording.overheard, &wording.distracted})
        add(*secret);
    for (const auto& [alone, first, further] : wording.askings) add({alone, first, further});
    std::vector<std::string> phrases;
    for (const std::string_view form : forms) {
        for (const std::string_view part : tomnn::split_text(form, '}')) {
            const std::string_view phrase = tomnn::trim(part.substr(0, part.find('{')));
            if (!phrase.empty()) phrases.emplace_back(phrase);
        }
    }
    return phrases;
}

}  // namespace story_world
