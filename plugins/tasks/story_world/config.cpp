#include "config.hpp"

#include <set>

#include "../word_pools.hpp"

namespace story_world {
namespace {

/// The rules that a hard split is balanced against must fit tomnn::RightRules.
constexpr int highest_order = 10;

int size_in(const tomnn::Settings& settings, const std::string& name) {
    return static_cast<int>(settings.integer(name));
}

}  // namespace

tomnn::Options Config::options() {
    using tomnn::Option;
    const auto probability = [](const std::string& of, double value, const std::string& help) {
        return Option::number(of + "_probability", value, help).range(0, 1);
    };
    const auto pool = [](const std::string& name, const std::string& of) {
        return Option::path(name + "_file", "A word pool of " + of + ", in place of the built-in.");
    };
    return {
        Option::integer("characters", 5, "People in a story.").range(2, 16),
        Option::integer("rooms", 2, "Rooms, among which the objects are spread.").range(1, 16),
        Option::integer("objects", 2, "Objects that a story may have.").range(1, 16),
        Option::integer("containers", 4, "Containers in each room, which are a question's choices.")
            .range(2, 16),
        Option::integer("episodes", 3, "A story has from one to this many episodes.").range(1, 32),
        probability("move", 0.8, "That a person moves an object before leaving."),
        probability("return", 0.3, "That someone comes in, or back, before a person's turn."),
        probability("speech", 0.5, "Of each of two claims after an episode."),
        probability("public", 0.5, "That a claim is made to everyone, and not to one person."),
        probability("lie", 0.5, "That a claim is not what its speaker believes."),
        probability("spy", 0.3, "That someone secretly watches a move, or overhears a claim."),
        probability("distraction", 0.3, "That a witness misses a move or a public claim."),
        probability("idle", 0.05, "That a sentence of no consequence follows an event."),
        Option::flag("open_containers", false,
                     "When someone enters, all in the room see where its objects are."),
        Option::flag("shallow_speech", false,
                     "As in Hi-ToM, a claim changes only a listener's belief, and what the speaker "
                     "and a listener believe of each other."),
        Option::flag("first_object_only", false,
                     "As in Hi-ToM, every question is about the first episode's object."),
        Option::text("wording", "plain",
                     "One form for each kind of sentence, several, or Hi-ToM's.")
            .one_of({"plain", "varied", "hi_tom"}),
        Option::integers(
            "train_orders", {0, 1, 2},
            "The orders of training. One that is listed twice is asked twice as often.")
            .range(0, highest_order),
        Option::integers("test_orders", {1, 2, 3, 4}, "Each order gives test splits.")
            .range(0, highest_order),
        Option::text("hold_out", "plots",
                     "Tests always have new plots. They may also have new names, or be the only "
                     "stories with both a lie and a secret.")
            .one_of({"plots", "names", "combinations"}),
        Option::integer("train_stories", 10'000'000, "Stories of training.").range(1, 1e12),
        Option::integer("test_stories", 2048, "Stories of validation, and of each test_k split.")
            .range(1, 1e9),
        Option::integer("questions_per_story", 8, "In training and validation.").range(1, 256),
        Option::integer("hard_questions", 1024, "Questions of each hard_k split; 0 for none.")
            .range(0, 8192),
        Option::number("hard_share", 0,
                       "The share of training's questions that are drawn until earliest_leaver is "
                       "wrong, if the story allows it.")
            .range(0, 1),
        pool("names", "names"),
        pool("held_out_names", "names for hold_out = \"names\""),
        pool("rooms", "rooms"),
        pool("objects", "objects"),
        pool("containers", "containers")};
}

Config::Config(const tomnn::TaskSetup& setup)
    : given(setup.settings),
      characters(size_in(given, "characters")),
      rooms(size_in(given, "rooms")),
      objects(size_in(given, "objects")),
      containers(size_in(given, "containers")),
      episodes(size_in(given, "episodes")),
      move_probability(given.number("move_probability")),
      return_probability(given.number("return_probability")),
      speech_probability(given.number("speech_probability")),
      public_probability(given.number("public_probability")),
      lie_probability(given.number("lie_probability")),
      spy_probability(given.number("spy_probability")),
      distraction_probability(given.number("distraction_probability")),
      idle_probability(given.number("idle_probability")),
      open_containers(given.flag("open_containers")),
      shallow_speech(given.flag("shallow_speech")),
      first_object_only(given.flag("first_object_only")),
      wording(given.text("wording")),
      hold_out(given.text("hold_out")),
      train_orders(given.integers("train_orders")),
      test_orders(given.integers("test_orders")),
      questions_per_story(given.integer("questions_per_story")),
      hard_questions(given.integer("hard_questions")),
      hard_share(given.number("hard_share")) {
    if (train_orders.empty()) given.reject("train_orders", "needs at least one order");
    if (std::set(test_orders.begin(), test_orders.end()).size() < test_orders.size())
        given.reject("test_orders", "lists an order twice");
    if (hold_out == "combinations" && !(has_lies() && has_secrets())) {
        given.reject("hold_out",
                     "needs lies and secrets; raise task.speech_probability, task.lie_probability "
                     "and task.spy_probability above 0");
    }
    PoolReader pools(setup, "words/story_world");
    names = pools.read("names", "characters", characters);
    if (hold_out == "names")
        held_out_names = pools.read("held_out_names", "characters", characters);
    room_words = pools.read("rooms", "rooms", rooms);
    object_words = pools.read("objects", "objects", objects);
    container_words = pools.read("containers", "containers", rooms * containers);
}

}  // namespace story_world
