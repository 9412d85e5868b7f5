// The Sally-Anne task of Wang and Wang (arXiv:2509.25343): its splits and their questions.

#include <fmt/format.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <map>
#include <mutex>

#include "exhibits.hpp"
#include "hard.hpp"
#include "tomnn/plugin.hpp"

namespace sally_anne {
namespace {

using namespace tomnn;

/// How one split makes its examples.
struct Source {
    Split split;
    const Population* population;
    int order;  ///< 0 for the mix of training orders
    bool hard;
    Random random;
    mutable std::once_flag hard_chosen = {};
    mutable std::vector<Query> hard_queries = {};
};

class SallyAnne : public Task,
                  public BareExamples,
                  public Pairs,
                  public ProbeLabels,
                  public Exhibits {
  public:
    static Options options() { return Config::options(); }

    explicit SallyAnne(const TaskSetup& setup)
        : config_(setup), populations_(make_populations(config_, setup)) {
        const auto add = [&](const std::string& name, Role role, const Population& population,
                             int order, bool hard) {
            const int characters = population.group().characters;
            const std::int64_t scenes =
                hard ? hard_size(population, config_.hard_questions) : population.size();
            if (order > characters || scenes == 0) return;
            std::int64_t different = order > 0 ? arrangements(characters, order) : 0;
            for (const int trained : config_.train_orders) {
                different += order > 0 ? 0 : arrangements(characters, trained);
            }
            splits_.push_back({name, role, scenes,
                               hard ? 1 : std::min(config_.questions_per_scene, different),
                               "structure"});
            sources_.try_emplace(name, splits_.back(), &population, order, hard,
                                 Random(setup.seed).stream("questions").stream(name));
        };
        const int trained = config_.train_orders.size() == 1 ? config_.train_orders[0] : 0;
        add("train", Role::train, populations_.training, trained, false);
        add("validation", Role::validation, populations_.training, trained, false);
        for (const int order : config_.test_orders) {
            add(fmt::format("test_k{}", order), Role::test, populations_.held_out, order, false);
        }
        for (const int order : config_.test_orders) {
            if (order > 1) {
                add(fmt::format("hard_k{}", order), Role::test, populations_.held_out, order, true);
            }
        }
        for (const int order : config_.test_orders) {
            add(fmt::format("seen_k{}", order), Role::seen, populations_.training, order, false);
        }
    }

    std::vector<Split> splits() const override { return splits_; }

    Lexicon lexicon() const override {
        Lexicon lexicon{{}, phrases_of(config_.wording, config_.distractor_probability > 0)};
        for (const Words* pool : {&config_.names, &config_.held_out_names, &config_.container_words,
                                  &config_.objects}) {
            lexicon.words.insert(lexicon.words.end(), pool->begin(), pool->end());
        }
        return lexicon;
    }

    Tags facts() const override {
        const Group& group = config_.group;
        return {{"templates", std::ssize(group.templates)},
                {"structures",
                 std::ssize(group.templates) * arrangements(group.characters, group.characters)},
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
        if (split.role != Role::test || sources_.at(split.name).hard) return {};
        return {"presence", "renaming", "reordering"};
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
        if (kind == "renaming") {
            std::ranges::rotate(twin.names, twin.names.begin() + 1);
        } else if (kind == "reordering") {
            for (Step& step : structure.steps) std::ranges::reverse(step.entering);
        } else {
            // Another template of the same group: the same exits and moves, with other entrances.
            Characters leaving_order;
            for (const Step& step : structure.steps) leaving_order.push_back(step.leaver);
            const int answer = answer_to(scene, query.named);
            for (int tries = 0; answer_to(twin, query.named) == answer; ++tries) {
                if (tries == 16) return std::nullopt;
                structure = make_structure(
                    group.templates[random.below(std::ssize(group.templates))], leaving_order);
            }
        }
        return Pair{{story_of(scene), {question(source, scene, query, true)}},
                    {story_of(twin), {question(source, twin, query, true)}}};
    }

    std::vector<ProbeLabel> probe_labels(const Split& split, std::int64_t index) const override {
        const Source& source = sources_.at(split.name);
        const Scene scene = scene_of(source, source.hard ? hard_query(source, index).scene : index);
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

    std::vector<Exhibit> exhibits() const override {
        return make_exhibits(populations_, config_.wording);
    }

  private:
    static Scene scene_of(const Source& source, std::int64_t index) {
        return source.split.role == Role::validation ? source.population->fresh_scene(index)
                                                     : source.population->scene(index);
    }

    const Query& hard_query(const Source& source, std::int64_t index) const {
        std::call_once(source.hard_chosen, [&] {
            source.hard_queries = hard_queries(*source.population, source.order,
                                               config_.hard_questions, source.random);
        });
        return source.hard_queries.at(index);
    }

    int draw_order(Random& random) const {
        double left = random.uniform();
        std::size_t place = 0;
        for (; place + 1 < config_.train_orders.size() && left >= config_.order_weights[place];
             ++place) {
            left -= config_.order_weights[place];
        }
        return config_.train_orders[place];
    }

    Example make_example(const Split& split, std::int64_t index, bool annotated) const {
        const Source& source = sources_.at(split.name);
        if (source.hard) {
            const Query& query = hard_query(source, index);
            const Scene scene = scene_of(source, query.scene);
            return {story_of(scene), {question(source, scene, query, annotated)}};
        }
        const Scene scene = scene_of(source, index);
        const int characters = source.population->group().characters;
        Random random = source.random.stream(index);
        Example example{story_of(scene), {}};
        example.questions.reserve(source.split.questions_per_example);
        // A question comes twice only when its order has none left, which a mix can bring about.
        boost::container::small_vector<std::pair<int, std::int64_t>, 32> asked;
        std::array<std::int64_t, max_characters + 1> asked_of_order{};
        while (std::ssize(asked) < source.split.questions_per_example) {
            const int order = source.order > 0 ? source.order : draw_order(random);
            const std::int64_t different = arrangements(characters, order);
            std::pair next(order, random.below(different));
            while (asked_of_order[order] < different &&
                   std::ranges::find(asked, next) != asked.end()) {
                next.second = random.below(different);
            }
            asked.push_back(next);
            ++asked_of_order[order];
            example.questions.push_back(question(
                source, scene, {index, arrangement(characters, order, next.second), random.next()},
                annotated));
        }
        return example;
    }

    Question question(const Source& source, const Scene& scene, const Query& query,
                      bool annotated) const {
        Question question{prompt_of(scene, query.named, config_.wording),
                          std::string(scene.containers[answer_to(scene, query.named)]),
                          {scene.containers.begin(), scene.containers.end()}};
        if (!annotated) return question;
        question.tags = {{"order", std::ssize(query.named)},
                         {"structure", source.population->structure_number(query.scene)}};
        const auto guesses = rule_answers(scene, query.named, query.lot);
        question.baselines.reserve(guesses.size());
        for (std::size_t rule = 0; rule < guesses.size(); ++rule) {
            question.baselines.emplace_back(rule_names[rule], scene.containers[guesses[rule]]);
        }
        return question;
    }

    Config config_;
    Populations populations_;
    std::vector<Split> splits_;
    std::map<std::string, Source> sources_;
};

}  // namespace
}  // namespace sally_anne

TOMNN_TASK(sally_anne::SallyAnne, "sally_anne", "False-belief stories with questions of any order")
