#include "rules.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "stories/beliefs.hpp"
#include "stories/shortcuts.hpp"
#include "tomnn/hard_questions.hpp"

namespace story_world {
namespace {

using stories::answer_to;

/// Of the containers in the object's room: the first, the last and the most often that is named.
std::array<int, 3> answers_by_mention(const Config& config, const Story& story, int object) {
    const int room = room_of(story, object);
    std::vector<int> named;
    for (const Event& event : story.events) {
        if (event.container != stories::none && event.container / config.containers == room)
            named.push_back(event.container);
    }
    return {named.front(), named.back(),
            std::ranges::max(named, {}, [&](int one) { return std::ranges::count(named, one); })};
}

/// The shortcuts have the lowest bits. Without the rules that are not reported, the picks would
/// favour whichever place no reported rule covers.
tomnn::RightRules right_rules(const Config& config, const Story& story, const Query& query) {
    const int answer = answer_to(story, query);
    tomnn::RightRules right = 0;
    int bit = 0;
    const auto mark = [&](const auto& guesses) {
        for (const int guess : guesses) right |= tomnn::RightRules{guess == answer} << bit++;
    };
    mark(stories::shortcut_answers(story, query));
    mark(rival_answers(story, query));
    mark(answers_by_mention(config, story, query.object));
    mark(stories::answers_by_place(story, query));
    return right;
}

}  // namespace

std::array<int, rival_names.size()> rival_answers(const Story& story, const Query& query) {
    return {answer_to(story, query, {.secrets = true, .speech = true}),
            answer_to(story, query, {.secrets = true}),
            answer_to(story, query, {.speech = true}),
            answer_to(story, query, {.doubt = true}),
            answer_to(story, {query.object, {query.named.front()}}),
            answer_to(story, {query.object, {query.named.back()}})};
}

std::string needs_of(const Story& story, const Query& query) {
    const int answer = answer_to(story, query);
    const bool secrets = answer_to(story, query, {.secrets = true}) != answer;
    if (answer_to(story, query, {.speech = true}) != answer) return secrets ? "both" : "speech";
    return secrets ? "secrets" : "none";
}

std::vector<PickedQuery> hard_queries(const Config& config, int order,
                                      const std::function<Story(std::int64_t)>& story_at,
                                      tomnn::Random random) {
    constexpr std::int64_t stories_per_pick = 8, draws_per_story = 8, fewest_stories = 1024;
    constexpr double most_above_chance = 0.1;
    std::vector<PickedQuery> candidates;
    std::vector<tomnn::RightRules> right;
    for (std::int64_t index = 0;
         index < std::max(fewest_stories, config.hard_questions * stories_per_pick); ++index) {
        const Story story = story_at(index);
        std::vector<Query> asked;
        for (int draw = 0; draw < draws_per_story; ++draw) {
            const Query query = draw_query(config, story, order, random);
            if (std::ranges::count(asked, query) > 0) continue;
            candidates.push_back({index, asked.emplace_back(query)});
            right.push_back(right_rules(config, story, query));
        }
    }
    const double chance = 1.0 / config.containers;
    const std::vector<std::int64_t> places =
        tomnn::pick_hard_questions(right, config.hard_questions, chance, random);
    for (std::size_t rule = 0; rule < stories::shortcut_names.size(); ++rule) {
        const auto is_right = [&](std::int64_t at) { return (right[at] >> rule & 1) != 0; };
        const double score = static_cast<double>(std::ranges::count_if(places, is_right)) /
                             static_cast<double>(places.size());
        if (score <= chance + most_above_chance) continue;
        config.given.reject(
            "hard_questions",
            fmt::format("cannot give a hard_k{}: the shortcut {} would score {:.0f}%, where chance "
                        "is {:.0f}%. Set it to 0, or give the stories more episodes, returns, "
                        "speech or secrets",
                        order, stories::shortcut_names[rule], 100 * score, 100 * chance));
    }
    std::vector<PickedQuery> picked;
    picked.reserve(places.size());
    for (const std::int64_t at : places) picked.push_back(candidates[at]);
    return picked;
}

}  // namespace story_world
