// Beliefs of any order in stories with several rooms, speech and secrets: the splits and questions.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "narration.hpp"
#include "pairs.hpp"
#include "rules.hpp"
#include "stories/beliefs.hpp"
#include "stories/shortcuts.hpp"
#include "tomnn/plugin.hpp"

namespace story_world {
namespace {

using namespace tomnn;

/// How one split makes its examples.
struct Source {
    Random random;
    std::optional<int> order;  ///< of a test; the other splits mix the orders of training
    bool is_hard;
    mutable std::mutex picking = {};
    mutable std::vector<PickedQuery> picked = {};
};

struct Scene {
    Story story;
    Cast cast;
    std::vector<Query> queries;
};

class StoryWorld : public Task {
  public:
    static Options options() { return Config::options(); }

    explicit StoryWorld(const TaskSetup& setup) : config_(setup) {
        const auto add = [&](const Split& split, std::optional<int> order, bool is_hard) {
            splits_.push_back(split);
            sources_.try_emplace(split.name, Random(setup.seed).stream(split.name), order, is_hard);
        };
        const std::int64_t tested = setup.settings.integer("test_stories");
        const std::int64_t asked = config_.questions_per_story;
        add({"train", Role::train, setup.settings.integer("train_stories"), asked}, {}, false);
        add({"validation", Role::validation, tested, asked}, {}, false);
        for (const bool hard : {false, true}) {
            for (const std::int64_t order : config_.test_orders) {
                if (hard && (order < 2 || config_.hard_questions == 0)) continue;
                add({.name = fmt::format("{}_k{}", hard ? "hard" : "test", order),
                     .role = Role::test,
                     .examples = hard ? config_.hard_questions : tested,
                     .note = note_on(order, hard)},
                    order, hard);
            }
        }
    }

    std::vector<Split> splits() const override { return splits_; }
    bool fair_when_spread() const override { return true; }

    Lexicon lexicon() const override {
        Lexicon lexicon{{}, phrases_of(config_)};
        for (const auto* pool : {&config_.names, &config_.held_out_names, &config_.room_words,
                                 &config_.object_words, &config_.container_words})
            lexicon.words.insert(lexicon.words.end(), pool->begin(), pool->end());
        return lexicon;
    }

    Example example(const Split& split, std::int64_t index) const override {
        return told(scene_of(split, index), true);
    }
    Example bare_example(const Split& split, std::int64_t index) const override {
        return told(scene_of(split, index), false);
    }

    std::vector<std::string> pair_kinds(const Split& split) const override {
        const Source& source = sources_.at(split.name);
        if (!source.order || source.is_hard) return {};
        std::vector<std::string> kinds{"renaming", "move"};
        if (*source.order == 0) return kinds;
        if (config_.has_secrets()) kinds.emplace_back("secret");
        if (config_.speech_probability > 0) kinds.emplace_back("claim");
        return kinds;
    }

    std::optional<Pair> pair(const Split& split, const std::string& kind,
                             std::int64_t index) const override {
        const Scene scene = scene_of(split, index);
        Scene twin = scene;
        if (kind == "renaming") {
            std::ranges::rotate(twin.cast.names, twin.cast.names.begin() + 1);
        } else if (auto story = varied(config_, scene.story, scene.queries[0], kind,
                                       sources_.at(split.name).random.stream(index).stream(kind))) {
            twin.story = std::move(*story);
        } else {
            return std::nullopt;
        }
        return Pair{told(scene, true), told(twin, true)};
    }

    std::vector<ProbeLabel> probe_labels(const Split& split, std::int64_t index) const override {
        const Scene scene = scene_of(split, index);
        const Query& query = scene.queries[0];
        const std::string prompt = question_text(config_, query, scene.cast);
        const int believed = stories::answer_to(scene.story, query);
        const int real = stories::answer_to(scene.story, {query.object});
        return {{"belief", "any", prompt, scene.cast.containers[believed]},
                {"reality", "any", prompt, scene.cast.containers[real]},
                {"false_belief", "any", prompt, believed != real ? 1 : 0}};
    }

    /// No setting trains on a held-out plot.
    std::optional<std::string> trained_part(const Split& /*split*/,
                                            const Task& trained) const override {
        const Config& theirs = static_cast<const StoryWorld&>(trained).config_;
        if (config_.hold_out == "combinations" && theirs.hold_out != config_.hold_out &&
            theirs.has_lies() && theirs.has_secrets())
            return "stories with both a lie and a secret";
        const auto known = std::ranges::count_if(config_.held_out_names, [&](const auto& name) {
            return std::ranges::count(theirs.names, name) > 0;
        });
        return known == 0 ? ""
                          : fmt::format("{} of its {} names", known, config_.held_out_names.size());
    }

  private:
    SplitNote note_on(std::int64_t order, bool hard) const {
        static const std::map<std::string, std::string> held_out{
            {"plots", "plots"},
            {"names", "plots and names"},
            {"combinations", "both a lie and a secret, a combination"}};
        return {
            fmt::format("{} {}", hard ? "Hard, order" : "Order", order),
            fmt::format(
                "Questions of order {}, which training {}, on stories with {} that training "
                "never had{}.",
                order,
                std::ranges::count(config_.train_orders, order) > 0 ? "asks" : "does not ask",
                held_out.at(config_.hold_out), hard ? ", picked so that simple rules fail" : ""),
            hard ? "Hard for shortcuts" : "Held out", "order", static_cast<double>(order)};
    }

    Story story_at(const Source& source, std::int64_t index) const {
        return draw_story(config_, source.order.has_value(),
                          source.random.stream(index).stream("story"));
    }

    const PickedQuery& picked_query(const Source& source, int order, std::int64_t index) const {
        const std::scoped_lock lock(source.picking);
        if (source.picked.empty()) {
            source.picked = hard_queries(
                config_, order, [&](std::int64_t at) { return story_at(source, at); },
                source.random.stream("picks"));
        }
        return source.picked.at(index);
    }

    /// A few draws look for one that is new and, for the hard share, that earliest_leaver fails.
    /// If its order has no new question left, it may be of another.
    Query training_query(const Scene& scene, Random& random) const {
        constexpr int most_draws = 8;
        constexpr auto earliest_leaver =
            std::ranges::find(stories::shortcut_names, "earliest_leaver") -
            stories::shortcut_names.begin();
        const auto any_order = [&] {
            return static_cast<int>(
                config_.train_orders[random.below(std::ssize(config_.train_orders))]);
        };
        const int order = any_order();
        const bool hard = random.uniform() < config_.hard_share;
        for (int draw = 1;; ++draw) {
            Query query = draw_query(config_, scene.story,
                                     draw > 2 * most_draws ? any_order() : order, random);
            if (draw == 3 * most_draws) return query;
            if (std::ranges::count(scene.queries, query) > 0) continue;
            if (!hard || draw > most_draws ||
                stories::shortcut_answers(scene.story, query)[earliest_leaver] !=
                    stories::answer_to(scene.story, query))
                return query;
        }
    }

    Scene scene_of(const Split& split, std::int64_t index) const {
        const Source& source = sources_.at(split.name);
        std::vector<Query> queries;
        if (source.order && source.is_hard) {
            const PickedQuery& picked = picked_query(source, *source.order, index);
            index = picked.story;
            queries = {picked.query};
        }
        Random random = source.random.stream(index);
        Scene scene{story_at(source, index),
                    Cast(config_, source.order.has_value(), random.stream("words")), queries};
        while (std::ssize(scene.queries) < split.questions_per_example) {
            scene.queries.push_back(source.order
                                        ? draw_query(config_, scene.story, *source.order, random)
                                        : training_query(scene, random));
        }
        return scene;
    }

    const std::string& word_for(const Scene& scene, int container) const {
        return config_.container_words[scene.cast.containers[container]];
    }

    void annotate(Question& question, const Scene& scene, const Query& query) const {
        question.tags = {
            {"order", std::ssize(query.named)},
            {"episodes", std::ranges::count(scene.story.events, Act::gather, &Event::act)},
            {"needs", needs_of(scene.story, query)}};
        const auto guesses = stories::shortcut_answers(scene.story, query);
        for (std::size_t rule = 0; rule < guesses.size(); ++rule) {
            question.baselines.emplace_back(stories::shortcut_names[rule],
                                            word_for(scene, guesses[rule]));
        }
        if (query.named.size() < 2) return;
        const auto rivals = rival_answers(scene.story, query);
        for (std::size_t rival = 0; rival < rivals.size(); ++rival) {
            question.rules.push_back({std::string(rival_names[rival]),
                                      {word_for(scene, rivals[rival])},
                                      RuleKind::rival});
        }
    }

    Example told(const Scene& scene, bool annotated) const {
        Example example{story_text(config_, scene.story, scene.cast), {}};
        for (const Query& query : scene.queries) {
            Question& question = example.questions.emplace_back(
                Question{question_text(config_, query, scene.cast),
                         word_for(scene, stories::answer_to(scene.story, query)),
                         {}});
            const int first = room_of(scene.story, query.object) * config_.containers;
            for (int rank = 0; rank < config_.containers; ++rank)
                question.choices.push_back(word_for(scene, first + rank));
            if (annotated) annotate(question, scene, query);
        }
        return example;
    }

    Config config_;
    std::vector<Split> splits_;
    std::map<std::string, Source> sources_;
};

}  // namespace
}  // namespace story_world

TOMNN_TASK(story_world::StoryWorld, "story_world",
           "Beliefs of any order, with several rooms, lies, spies and distraction")
