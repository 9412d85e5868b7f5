// The Sally-Anne task of Wang and Wang (arXiv:2509.25343): its splits and their questions.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "notes.hpp"
#include "pairs.hpp"
#include "queries.hpp"
#include "tomnn/plugin.hpp"

namespace sally_anne {
namespace {

using namespace tomnn;

/// Whether a split has every scene of its population, or questions picked to defeat some rules.
enum class Pick : std::uint8_t { all, hard, deep };

/// How one split makes its examples.
struct Source {
    Split split;
    const Population* population;
    int order;  ///< 0 for the mix of training orders
    Pick pick;
    Random random;
    mutable std::mutex picking = {};
    mutable std::vector<Query> picked = {};
};

class SallyAnne : public Task {
  public:
    static Options options() { return Config::options(); }

    explicit SallyAnne(const TaskSetup& setup)
        : settings_(setup.settings),
          config_(setup),
          populations_(make_populations(config_, setup)) {
        const auto add = [&](const std::string& name, Role role, const Population& population,
                             int order, Pick pick = Pick::all) {
            const int characters = population.group().characters;
            std::int64_t scenes = population.size();
            if (pick == Pick::hard) scenes = hard_size(population, config_.hard_questions);
            if (pick == Pick::deep) scenes = config_.deep_questions;
            if (order > characters || scenes == 0) return;
            std::int64_t different = order > 0 ? arrangements(characters, order) : 0;
            for (const int trained : config_.train_orders) {
                different += order > 0 ? 0 : arrangements(characters, trained);
            }
            splits_.push_back(
                {name, role, scenes,
                 pick != Pick::all ? 1 : std::min(config_.questions_per_scene, different),
                 "structure", note_on(name, order, config_)});
            sources_.try_emplace(name, splits_.back(), &population, order, pick,
                                 Random(setup.seed).stream("questions").stream(name));
        };
        const int trained = config_.train_orders.size() == 1 ? config_.train_orders[0] : 0;
        add("train", Role::train, populations_.training, trained);
        add("validation", Role::validation, populations_.training, trained);
        for (const int order : config_.test_orders) {
            add(fmt::format("test_k{}", order), Role::test, populations_.held_out, order);
        }
        for (const int order : config_.test_orders) {
            if (order > 1) {
                add(fmt::format("hard_k{}", order), Role::test, populations_.held_out, order,
                    Pick::hard);
            }
        }
        for (const int order : config_.test_orders) {
            if (order >= lowest_deep_order) {
                add(fmt::format("deep_k{}", order), Role::test, populations_.deep, order,
                    Pick::deep);
            }
        }
        for (const int order : config_.test_orders) {
            add(fmt::format("seen_k{}", order), Role::seen, populations_.training, order);
        }
    }

    std::vector<Split> splits() const override { return splits_; }
    bool fair_when_spread() const override { return true; }

    Lexicon lexicon() const override {
        Lexicon lexicon{{}, phrases_of(config_.wording, config_.distractor_probability > 0)};
        for (const Words* pool : {&config_.names, &config_.held_out_names, &config_.container_words,
                                  &config_.objects}) {
            lexicon.words.insert(lexicon.words.end(), pool->begin(), pool->end());
        }
        if (!config_.wording.statement) lexicon.test_words = {"thinks"};
        return lexicon;
    }

    Tags facts() const override {
        const Group& group = config_.group;
        return {{"templates", std::ssize(group.templates)},
                {"structures", std::ssize(group.templates) * config_.castings(group)},
                {"training_structures", std::ssize(populations_.training.structures())},
                {"held_out_structures", std::ssize(populations_.held_out.structures())}};
    }

    Example example(const Split& split, std::int64_t index) const override {
        return make_example(split, index, true);
    }
    Example bare_example(const Split& split, std::int64_t index) const override {
        return make_example(split, index, false);
    }

    std::vector<std::string> pair_kinds(const Split& split) const override {
        if (split.role != Role::test || sources_.at(split.name).pick != Pick::all) return {};
        return config_.pair_kinds;
    }

    std::optional<Pair> pair(const Split& split, const std::string& kind,
                             std::int64_t index) const override {
        const Source& source = sources_.at(split.name);
        Random random = source.random.stream(index).stream(kind);
        const Group& group = source.population->group();
        const Query query{index,
                          arrangement(group.characters, source.order,
                                      random.below(arrangements(group.characters, source.order))),
                          random.next()};
        const Scene scene = source.population->scene(index);
        Structure structure = *scene.structure;
        Scene twin = scene;
        twin.structure = &structure;
        if (!vary(twin, structure, kind, query.named, config_, group, random)) return std::nullopt;
        return Pair{{story_of(scene), {question(source, scene, query, true)}},
                    {story_of(twin), {question(source, twin, query, true)}}};
    }

    std::vector<ProbeLabel> probe_labels(const Split& split, std::int64_t index) const override {
        const Source& source = sources_.at(split.name);
        const Scene scene = asked(source, index).first;
        const auto& steps = scene.structure->steps;
        std::vector<ProbeLabel> labels;
        const auto add = [&](const std::string& family, const std::string& target,
                             const Characters& named, int label) {
            labels.push_back({family, target, "", label});
            labels.push_back(
                {family + "_asked", "any", prompt_of(scene, named, config_.wording), label});
        };
        for (std::size_t step = 0; step < steps.size(); ++step) {
            const int leaver = steps[step].leaver;
            add("belief", std::to_string(leaver), {leaver}, answer_to(scene, {leaver}));
            // Only those who leave later: for the others, the order of exits gives it away.
            for (std::size_t later = step + 1; later < steps.size(); ++later) {
                const int other = steps[later].leaver;
                add("presence", fmt::format("{}-{}", other, leaver), {other, leaver},
                    edge(other, leaver, scene.structure->graph).second ? 1 : 0);
            }
        }
        return labels;
    }

    std::map<std::string, std::string> captions() const override { return figure_captions(); }

    std::vector<Exhibit> exhibits() const override {
        return make_exhibits(populations_, config_.wording);
    }

    std::optional<std::string> trained_part(const Split& split,
                                            const Task& trained) const override {
        return shared_material(*sources_.at(split.name).population,
                               static_cast<const SallyAnne&>(trained).populations_.training,
                               config_.hold_out);
    }

  private:
    const Query& picked_query(const Source& source, std::int64_t index) const {
        const std::scoped_lock lock(source.picking);
        if (source.picked.empty()) {
            source.picked = source.pick == Pick::hard
                                ? hard_queries(*source.population, source.order,
                                               config_.hard_questions, source.random)
                                : deep_queries(*source.population, source.order,
                                               config_.deep_questions, source.random, settings_);
        }
        return source.picked.at(index);
    }

    Example make_example(const Split& split, std::int64_t index, bool annotated) const {
        const Source& source = sources_.at(split.name);
        const auto [scene, queries] = asked(source, index);
        Example example{story_of(scene), {}};
        example.questions.reserve(queries.size());
        for (const Query& query : queries) {
            example.questions.push_back(question(source, scene, query, annotated));
        }
        return example;
    }

    /// The scene of example `index`, and its questions.
    std::pair<Scene, Queries> asked(const Source& source, std::int64_t index) const {
        if (source.pick != Pick::all) {
            const Query& query = picked_query(source, index);
            return {source.population->scene(query.scene), {query}};
        }
        const Scene scene = source.split.role == Role::validation
                                ? source.population->fresh_scene(index)
                                : source.population->scene(index);
        const bool tests = source.split.role == Role::test || source.split.role == Role::seen;
        return {scene, draw_queries(config_, scene, index, source.order,
                                    source.split.questions_per_example,
                                    tests ? 0 : config_.deep_share, source.random.stream(index))};
    }

    Question question(const Source& source, const Scene& scene, const Query& query,
                      bool annotated) const {
        Question question{prompt_of(scene, query.named, config_.wording),
                          std::string(scene.containers[answer_to(scene, query.named)]),
                          {scene.containers.begin(), scene.containers.end()}};
        if (config_.wording.scratchpad) question.scratchpad = scratchpad_of(scene, query.named);
        if (!annotated) return question;
        question.tags = {{"order", std::ssize(query.named)},
                         {"structure", source.population->structure_number(query.scene)}};
        if (query.against >= 0) {
            question.tags.emplace_back(against_tag, std::string(rival_rules[query.against].name));
        }
        const auto guesses = rule_answers(scene, query.named, query.lot);
        question.baselines.reserve(guesses.size());
        for (std::size_t rule = 0; rule < guesses.size(); ++rule) {
            question.baselines.emplace_back(rule_names[rule], scene.containers[guesses[rule]]);
        }
        if (std::ssize(query.named) < lowest_deep_order) return question;
        const Witnesses witnesses(scene);
        question.rules.reserve(rival_rules.size());
        for (std::size_t rival = 0; rival < rival_rules.size(); ++rival) {
            question.rules.push_back(
                {std::string(rival_rules[rival].name),
                 {std::string(scene.containers[witnesses.rival_answer(rival, query.named)])},
                 RuleKind::rival});
        }
        return question;
    }

    Settings settings_;
    Config config_;
    Populations populations_;
    std::vector<Split> splits_;
    std::map<std::string, Source> sources_;
};

}  // namespace
}  // namespace sally_anne

TOMNN_TASK(sally_anne::SallyAnne, "sally_anne", "False-belief stories with questions of any order")
