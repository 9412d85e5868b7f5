#include "config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "../word_pools.hpp"
#include "queries.hpp"
#include "tomnn/text.hpp"

namespace sally_anne {
namespace {

using tomnn::Option;
using tomnn::Settings;

int fewest_interactions(int characters) { return (characters + 1) / 2; }
int most_interactions(int characters) { return characters * (characters - 1) / 2; }

Group read_group(const Settings& settings, const std::string& key, int characters,
                 int interactions) {
    if (settings.flag("any_density")) {
        return {characters, std::nullopt, valid_templates(characters, std::nullopt)};
    }
    Group group{characters, interactions, valid_templates(characters, interactions)};
    if (group.templates.empty()) {
        settings.reject(
            key, fmt::format("has no valid graph on {} characters; any number from {} to {} has",
                             characters, fewest_interactions(characters),
                             most_interactions(characters)));
    }
    return group;
}

Group read_test_group(const Settings& settings, const Group& training) {
    if (settings.text("hold_out") != "characters") {
        for (const char* key : {"test_characters", "test_interactions"}) {
            if (settings.integer(key) != 0) {
                settings.reject(key, "needs task.hold_out = \"characters\"");
            }
        }
        return {training.characters, training.interactions, {}};
    }
    const auto given = static_cast<int>(settings.integer("test_characters"));
    const int characters = given != 0 ? given : training.characters + 1;
    if (characters == training.characters || characters < 2 || characters > max_characters) {
        settings.reject(
            "test_characters",
            fmt::format("must be from 2 to {} and differ from task.characters", max_characters));
    }
    auto interactions = static_cast<int>(settings.integer("test_interactions"));
    if (interactions == 0 && training.interactions) {
        const double density =
            static_cast<double>(*training.interactions) / most_interactions(training.characters);
        interactions =
            std::max<int>(fewest_interactions(characters),
                          static_cast<int>(std::lround(density * most_interactions(characters))));
    }
    return read_group(settings, "test_interactions", characters, interactions);
}

void refuse_idle_interactions(const Settings& settings) {
    const Settings defaults("", Config::options());
    for (const char* key : {"interactions", "test_interactions"}) {
        if (settings.flag("any_density") && settings.integer(key) != defaults.integer(key)) {
            settings.reject(
                key, fmt::format(
                         "has no effect with task.any_density; leave it out, or set it back to {}",
                         defaults.integer(key)));
        }
    }
}

std::vector<int> read_orders(const Settings& settings, const std::string& key, int characters) {
    const auto& given = settings.integers(key);
    if (given.empty()) settings.reject(key, "is empty; list at least one order, such as [1]");
    if (std::set(given.begin(), given.end()).size() < given.size()) {
        settings.reject(key, "lists an order twice");
    }
    if (std::ranges::max(given) > characters) {
        settings.reject(
            key, fmt::format("asks for order {0}, which names {0} different characters, but scenes "
                             "have {1}; use orders up to {1} or raise task.characters",
                             std::ranges::max(given), characters));
    }
    return {given.begin(), given.end()};
}

std::vector<double> read_weights(const Settings& settings, std::size_t orders) {
    std::vector<double> weights = settings.numbers("order_weights");
    if (weights.empty()) weights.assign(orders, 1);
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    if (weights.size() != orders || total == 0) {
        settings.reject(
            "order_weights",
            fmt::format("needs {} weights, one for each of task.train_orders, not all 0", orders));
    }
    for (double& weight : weights) weight /= total;
    return weights;
}

}  // namespace

tomnn::Options Config::options() {
    constexpr int most = max_characters * (max_characters - 1) / 2;
    return {
        Option::integer("characters", 4, "Characters in a story, the paper's n.")
            .range(2, max_characters),
        Option::integer("interactions", 4,
                        "How many times one character sees another leave, the paper's m.")
            .range(0, most),
        Option::integer("containers", 3, "Containers in a story, the paper's q.")
            .range(2, max_containers),
        Option::integers("train_orders", {1}, "Orders of the training and validation questions.")
            .range(1, max_characters),
        Option::numbers("order_weights", {},
                        "How often each of train_orders is asked; empty for equally.")
            .range(0, 1e9),
        Option::integers("test_orders", {1, 2, 3},
                         "Orders to test. Each gets a test_k and a seen_k split. From order 2 it "
                         "also gets hard_k, and from order 3 deep_k.")
            .range(1, max_characters),
        Option::integer("questions_per_scene", 1,
                        "At most this many different questions about each story. The paper asks 1. "
                        "With more, each question costs less.")
            .range(1, 5040),
        Option::integer("train_structures", 112, "At most this many structures to train on.")
            .range(1, 10000),
        Option::integer("held_out_structures", 8, "At most this many structures to test on.")
            .range(1, 10000),
        Option::text("hold_out", "structures",
                     "What is new in the test splits: labelled graphs as in the paper, graphs up "
                     "to isomorphism, the names, or the number of characters.")
            .one_of({"structures", "shapes", "names", "characters"}),
        Option::integer("test_characters", 0,
                        "Characters in a test story if hold_out = \"characters\"; 0 for one more "
                        "than in training.")
            .range(0, max_characters),
        Option::integer("test_interactions", 0,
                        "Interactions in a test story if hold_out = \"characters\"; 0 keeps the "
                        "density of training.")
            .range(0, most),
        Option::integer("hard_questions", 1024,
                        "Size of each hard_k split, on which simple rules fail; 0 for none.")
            .range(0, 65536),
        Option::integer("deep_questions", 0,
                        "Size of each deep_k split, on which rival rules fail; 0 for none.")
            .range(0, 65536),
        Option::flag("any_density", false,
                     "Every valid graph is as likely, whatever its number of interactions."),
        Option::flag("any_role", false,
                     "Any name of the pool can be any character. A structure is then a template."),
        Option::flag("distinct_moves", false,
                     "No two moves of a scene go to the same container. It needs a container for "
                     "each character; with one more, the first place differs too."),
        Option::flag("balanced_answers", false,
                     "Questions are drawn so that the chain ends as often at each of their names."),
        Option::number("deep_share", 0,
                       "The share of training's questions from order 3 that are drawn until a "
                       "rival is wrong, if the scene allows it.")
            .range(0, 1),
        Option::number("stay_probability", 0,
                       "The chance that a character leaves without moving the object.")
            .range(0, 0.9),
        Option::number("return_probability", 0,
                       "The chance that someone who has left comes back to watch an exit.")
            .range(0, 1),
        Option::number("distractor_probability", 0,
                       "The chance that an irrelevant sentence follows an exit.")
            .range(0, 1),
        Option::text("wording", "paper",
                     "paper: \"What does A think B thinks ...\", where only higher orders say "
                     "\"thinks\". statement: \"A thinks B thinks ...\".")
            .one_of({"paper", "statement"}),
        Option::integer("pad_to_order", 0, "Filler words make lower orders as long as this one.")
            .range(0, max_characters),
        Option::flag("scratchpad", false,
                     "The model learns to write who joins the chain before it answers."),
        Option::texts("pair_kinds", {"presence", "renaming", "reordering"},
                      "The kinds of minimal pair to make for each test_k split.")
            .one_of({"presence", "renaming", "reordering", "move"}),
        Option::path("names_file",
                     "A file with one name on each line; empty for the built-in names."),
        Option::path("held_out_names_file", "A file with the test names for hold_out = \"names\"."),
        Option::path("containers_file", "A file with one container on each line."),
        Option::path("objects_file", "A file with one object on each line."),
    };
}

Config::Config(const tomnn::TaskSetup& setup) {
    const Settings& settings = setup.settings;
    const auto small = [&](const char* key) { return static_cast<int>(settings.integer(key)); };
    hold_out = settings.text("hold_out");
    group = read_group(settings, "interactions", small("characters"), small("interactions"));
    test_group = read_test_group(settings, group);
    containers = small("containers");
    any_role = settings.flag("any_role");
    balanced_answers = settings.flag("balanced_answers");
    distinct_moves = settings.flag("distinct_moves");
    if (const int moves = std::max(group.characters, test_group.characters);
        distinct_moves && containers < moves) {
        settings.reject("distinct_moves",
                        fmt::format("needs a container for each of {0} characters, and there are "
                                    "{1}; set task.containers to {0} or more",
                                    moves, containers));
    }
    refuse_idle_interactions(settings);
    train_orders = read_orders(settings, "train_orders", group.characters);
    test_orders = read_orders(settings, "test_orders", test_group.characters);
    order_weights = read_weights(settings, train_orders.size());
    questions_per_scene = settings.integer("questions_per_scene");
    hard_questions = settings.integer("hard_questions");
    deep_questions = settings.integer("deep_questions");
    if (const int shares = deep_shares(std::ranges::max(test_orders));
        deep_questions > 0 && deep_questions < shares) {
        settings.reject(
            "deep_questions",
            fmt::format(
                "is too few for a share against each of {} rivals; use at least that many, or 0",
                shares));
    }
    deep_share = settings.number("deep_share");
    stay_probability = settings.number("stay_probability");
    return_probability = settings.number("return_probability");
    distractor_probability = settings.number("distractor_probability");
    wording = {settings.text("wording") == "statement", small("pad_to_order"),
               settings.flag("scratchpad")};
    pair_kinds = settings.texts("pair_kinds");
    if (std::set(pair_kinds.begin(), pair_kinds.end()).size() < pair_kinds.size())
        settings.reject("pair_kinds", "lists a kind twice");

    PoolReader pools(setup, "words");
    names = pools.read("names", "characters", std::max(group.characters, test_group.characters));
    if (hold_out == "names") {
        held_out_names = pools.read("held_out_names", "characters", group.characters);
    }
    container_words = pools.read("containers", "containers", containers);
    objects = pools.read("objects", "objects_file", 1);
}

}  // namespace sally_anne
