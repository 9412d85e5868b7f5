#pragma once

// A second labeller. It shares no code with the task and sees no graph: it reads a story word by
// word, keeping track of who is in the room.

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace replay {

using People = std::set<std::string>;

struct Story {
    std::string initial;
    std::vector<std::pair<std::string, People>> moves;  // where to, and who saw it
    std::map<std::string, People> saw_leave;            // who watched each one's last exit
    std::vector<std::string> exits;
};

inline std::vector<std::string> words(std::string text) {
    std::ranges::replace(text, ',', ' ');
    std::istringstream stream(text);
    return {std::istream_iterator<std::string>(stream), {}};
}

inline Story read(std::string text) {
    std::ranges::replace(text, '\n', '.');
    std::istringstream stream(text);
    Story story;
    People room;
    const auto expect = [&](bool possible) {
        if (!possible) throw std::logic_error("an impossible story: " + text);
    };
    for (std::string sentence; std::getline(stream, sentence, '.');) {
        const std::vector<std::string> said = words(sentence);
        const auto says = [&](const char* word) { return std::ranges::count(said, word) > 0; };
        if (says("initially")) story.initial = said.back();
        for (std::size_t at = 0; says("entered") && said[at] != "entered"; ++at) {
            expect(room.insert(said[at]).second);
        }
        if (says("moved")) {
            expect(room.contains(said[0]));
            story.moves.emplace_back(said.back(), room);
        }
        if (says("exited")) {
            expect(room.erase(said[0]) == 1);
            story.saw_leave[said[0]] = room;
            story.exits.push_back(said[0]);
        }
    }
    expect(room.empty());
    return story;
}

inline std::vector<std::string> named_in(const Story& story, const std::string& prompt) {
    std::vector<std::string> named = words(prompt);
    std::erase_if(named, [&](const std::string& word) { return !story.saw_leave.contains(word); });
    return named;
}

inline std::string answer(const std::string& context, const std::string& prompt) {
    const Story story = read(context);
    People chain;
    for (const std::string& name : named_in(story, prompt)) {
        if (std::ranges::includes(story.saw_leave.at(name), chain)) chain.insert(name);
    }
    std::string believed = story.initial;
    for (const auto& [container, witnesses] : story.moves) {
        if (std::ranges::includes(witnesses, chain)) believed = container;
    }
    return believed;
}

/// What the rival `rule` answers. A character's belief is the last move that they saw together
/// with those who were asked whether they had seen them leave.
inline std::string rival(const std::string& rule, const std::string& context,
                         const std::string& prompt) {
    const Story story = read(context);
    const std::vector<std::string> named = named_in(story, prompt);
    People together{named[0]};
    if (rule == "earliest_seen_by_first") {
        for (auto exit = story.exits.rbegin(); exit != story.exits.rend(); ++exit) {
            const bool is_last_exit = std::find(story.exits.rbegin(), exit, *exit) == exit;
            if (is_last_exit && std::ranges::count(named, *exit) > 0 &&
                story.saw_leave.at(*exit).contains(named[0])) {
                together = {named[0], *exit};
            }
        }
    } else {
        std::vector<std::string> chain{named[0]};
        for (auto name = named.begin() + 1; name != named.end(); ++name) {
            const std::map<std::string, People> asked{
                {"stop_at_failure", {chain.begin(), chain.end()}},
                {"last_member_only", {chain.back()}},
                {"first_member_only", {chain.front()}},
                {"first_and_last_member", {chain.front(), chain.back()}},
                {"last_two_members",
                 {chain[chain.size() < 2 ? 0 : chain.size() - 2], chain.back()}}};
            if (std::ranges::includes(story.saw_leave.at(*name), asked.at(rule))) {
                together = asked.at(rule);
                together.insert(chain.emplace_back(*name));
            } else if (rule == "stop_at_failure") {
                break;
            }
        }
    }
    std::string believed = story.initial;
    for (const auto& [container, witnesses] : story.moves) {
        if (std::ranges::includes(witnesses, together)) believed = container;
    }
    return believed;
}

}  // namespace replay
