#include "reading.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "beliefs.hpp"
#include "tomnn/text.hpp"
#include "tomnn/words.hpp"

namespace stories {
namespace {

using Parts = std::vector<std::string_view>;

/// Whether `sentence` has that form. If so, `parts` has what stands for each '*'.
bool fits(std::string_view sentence, std::string_view form, Parts& parts) {
    parts.clear();
    for (std::size_t star = form.find('*'); star != form.npos; star = form.find('*')) {
        if (!sentence.starts_with(form.substr(0, star))) return false;
        sentence.remove_prefix(star);
        form.remove_prefix(star + 1);
        const std::string_view next = form.substr(0, form.find('*'));
        const std::size_t end = next.empty() ? sentence.size() : sentence.find(next);
        if (end == 0 || end == sentence.npos) return false;
        parts.push_back(sentence.substr(0, end));
        sentence.remove_prefix(end);
    }
    return sentence == form;
}

Parts words_of(std::string_view text) {
    return tomnn::split_words(text, tomnn::WordBreaks::unicode);
}

/// Numbers its words in the order in which they come.
struct Numbering {
    int operator()(std::string_view word) {
        if (word.starts_with("the ")) word.remove_prefix(4);
        const auto [found, added] = numbers.try_emplace(word, std::ssize(words));
        if (added) words.push_back(word);
        return found->second;
    }

    std::map<std::string_view, int> numbers;
    Parts words;
};

class StoryReader {
  public:
    explicit StoryReader(std::string_view text) {
        story_.open_containers = story_.shallow_speech = true;
        for (const std::string_view line : tomnn::split_text(text, '\n')) {
            for (std::string_view sentence : tomnn::split_text(line, '.')) {
                sentence.remove_prefix(
                    std::min(sentence.size(), sentence.find_first_not_of("0123456789 ")));
                if (!tomnn::trim(sentence).empty() && !read(tomnn::trim(sentence)))
                    understood_ = false;
            }
        }
        settle_rooms();
    }

    std::optional<Reading> ask(std::string_view question) && {
        Query query{none};
        std::size_t longest = 0;
        const Parts words = words_of(question);
        for (const Event& event : story_.events) {
            if (!event.places(event.object)) continue;
            const Parts name = words_of(objects_.words[event.object]);
            if (name.size() <= longest || std::ranges::search(words, name).empty()) continue;
            longest = name.size();
            query.object = event.object;
        }
        if (query.object == none || people_.words.empty() || crowded_) return std::nullopt;
        for (const std::string_view word : words) {
            if (people_.numbers.contains(word)) query.named.push_back(people_.numbers.at(word));
        }
        const std::optional<int> answer =
            understood_ ? answer_for(tomnn::lower_case(question), query) : std::nullopt;
        return Reading{std::move(story_),
                       std::move(query),
                       {containers_.words.begin(), containers_.words.end()},
                       answer};
    }

  private:
    std::optional<int> answer_for(std::string_view question, const Query& query) const {
        const auto says = [&](std::initializer_list<std::string_view> words) {
            return std::ranges::any_of(
                words, [&](std::string_view word) { return question.find(word) != word.npos; });
        };
        if (!question.starts_with("where ") && !question.starts_with("what does "))
            return std::nullopt;
        if (query.named.empty() && says({"at the beginning"})) {
            return std::ranges::find_if(
                       story_.events,
                       [&](const Event& event) { return event.places(query.object); })
                ->container;
        }
        const bool known = query.named.empty() ? says({" really"}) && !says({" think"})
                                               : says({" think", " look for"});
        return known ? std::optional(answer_to(story_, query)) : std::nullopt;
    }

    int person(std::string_view name) {
        const int number = people_(name);
        crowded_ = crowded_ || number >= most_people;
        understood_ = understood_ && words_of(name).size() == 1;
        return number % most_people;
    }

    bool read(std::string_view sentence) {
        Parts part;
        const auto is = [&](std::string_view form) { return fits(sentence, form, part); };
        const auto add = [&](Act act, int actor) -> Event& {
            Event& event = story_.events.emplace_back(Event{act, actor});
            event.object = objects_(part[part.size() - 2]);
            event.container = containers_(part.back());
            return event;
        };
        if (is("* entered the *")) {
            Event event{.act = Act::enter, .room = rooms_(part[1])};
            for (const std::string_view name : words_of(part[0])) {
                if (name != "," && name != "and") event.group |= only(person(name));
            }
            story_.events.push_back(event);
        } else if (is("* exited the *") || is("* left the *")) {
            story_.events.push_back(
                {.act = Act::leave, .actor = person(part[0]), .room = rooms_(part[1])});
        } else if (is("* moved the * to *")) {
            add(Act::move, person(part[0]));
        } else if (is("* privately told * that * is in the *")) {
            const People listener = only(person(part[1]));
            add(Act::tell, person(part[0])).group = listener;
        } else if (is("* publicly claimed that * is in the *")) {
            add(Act::claim, person(part[0]));
        } else if (is("The * was initially in the *")) {
            story_.open_containers = false;
            add(Act::show, none);
        } else if (is("The * is in the *")) {
            // ToMi also says in which room each container is.
            if (containers_.numbers.contains(part[0])) return true;
            add(Act::show, none);
        } else {
            return std::ranges::any_of(idle_forms, is);
        }
        return true;
    }

    /// An object is in the room of whoever first moves it, or else in the last that was entered.
    void settle_rooms() {
        std::array<int, most_people> whereabouts{};
        whereabouts.fill(none);
        std::map<int, int> by_mover, by_entry;
        int entered = none;
        for (const Event& event : story_.events) {
            if (event.act == Act::enter) entered = event.room;
            for (People rest = event.act == Act::enter ? event.group : 0; rest != 0;
                 rest &= rest - 1)
                whereabouts[std::countr_zero(rest)] = event.room;
            if (event.places(event.object)) by_entry.emplace(event.object, entered);
            if (event.act != Act::move) continue;
            const int room = whereabouts[event.actor];
            const bool stays = by_mover.emplace(event.object, room).first->second == room;
            understood_ = understood_ && room != none && stays;
        }
        by_mover.merge(by_entry);
        for (Event& event : story_.events) {
            if (event.places(event.object)) event.room = by_mover.at(event.object);
        }
    }

    static constexpr std::array<std::string_view, 8> idle_forms{"* made no movements and *",
                                                                "* likes the *",
                                                                "* dislikes the *",
                                                                "* loves the *",
                                                                "* hates the *",
                                                                "* saw a *",
                                                                "* lost his *",
                                                                "There were * in the *"};

    Story story_;
    Numbering people_, rooms_, objects_, containers_;
    bool understood_ = true, crowded_ = false;
};

}  // namespace

std::optional<Reading> read_story(std::string_view text, std::string_view question) {
    question = tomnn::trim(question);
    if (text.empty()) {
        const std::size_t end = question.find_last_of(".\n", question.size() - 2);
        if (end == question.npos) return std::nullopt;
        text = question.substr(0, end);
        question = tomnn::trim(question.substr(end + 1));
    }
    if (text.find(" entered the ") == text.npos) return std::nullopt;
    return StoryReader(text).ask(question);
}

}  // namespace stories
