#include "population.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace sally_anne {
namespace {

using tomnn::Permutation;
using tomnn::Random;

/// Pools that give a structure more scenes than this are sampled instead of counted through.
constexpr std::int64_t max_per_structure = std::int64_t{1} << 31;

constexpr std::int64_t further_deep_structures = 256;

/// Placeholder `place` of `places` takes its words from a part of the pool of its own.
std::uint32_t part_start(const Words& pool, int place, int places) {
    return static_cast<std::uint32_t>(pool.size()) * place / places;
}

std::int64_t times_choices(std::int64_t count, const Words& pool, int places) {
    for (int place = 0; place < places; ++place) {
        count = std::min(max_per_structure, count * (part_start(pool, place + 1, places) -
                                                     part_start(pool, place, places)));
    }
    return count;
}

std::int64_t scenes_per_structure(const Config& config, const Group& group, const Words& names) {
    std::int64_t count =
        times_choices(std::ssize(config.objects), config.container_words, config.containers);
    if (!config.any_role) return times_choices(count, names, group.characters);
    for (int place = 0; place < group.characters; ++place) {
        count = std::min(max_per_structure, count * (std::ssize(names) - place));
    }
    return count;
}

/// The `rank`-th whole number that is not yet in the sorted `taken`, which gains it.
int take_free(Characters& taken, int rank) {
    auto next = taken.begin();
    for (; next != taken.end() && *next <= rank; ++next) ++rank;
    taken.insert(next, rank);
    return rank;
}

/// The first `count` of a shuffle of all structures of `group`, less the first `skipped`.
std::vector<Structure> sample(const Config& config, const Group& group, Random random,
                              std::int64_t count, std::int64_t skipped = 0) {
    const auto& [characters, interactions, templates] = group;
    const std::int64_t orders = config.castings(group);
    const std::int64_t total = orders * std::ssize(templates);
    const Permutation shuffled(total, random);
    std::vector<Structure> structures;
    for (std::int64_t rank = skipped; rank < std::min(total, skipped + count); ++rank) {
        const std::int64_t index = shuffled(rank);
        structures.push_back(make_structure(templates[index / orders],
                                            arrangement(characters, characters, index % orders)));
    }
    return structures;
}

/// The templates to train on and to test on: a fifth of the shapes, or one, is held out.
std::array<Group, 2> divide_shapes(const Group& group, const tomnn::Settings& settings,
                                   Random random) {
    const std::vector<int> classes = shape_classes(group.templates, group.characters);
    const int shapes = std::ranges::max(classes) + 1;
    if (shapes < 2) {
        settings.reject(
            "hold_out",
            "needs two shapes, and these characters and interactions have one; try 4 and 4");
    }
    const Permutation shuffled(shapes, random);
    std::array<Group, 2> parts;
    parts.fill({group.characters, group.interactions, {}});
    for (std::size_t index = 0; index < classes.size(); ++index) {
        parts[shuffled(classes[index]) < std::max(1, shapes / 5) ? 1 : 0].templates.push_back(
            group.templates[index]);
    }
    return parts;
}

/// The structure's graph, on its characters' places in the leaving order.
Template template_of(const Structure& structure) {
    Template shape{};
    const auto& steps = structure.steps;
    for (std::size_t leaver = 0; leaver < steps.size(); ++leaver) {
        for (std::size_t parent = leaver + 1; parent < steps.size(); ++parent) {
            if (edge(steps[parent].leaver, steps[leaver].leaver, structure.graph).second) {
                shape[leaver] |= 1U << parent;
            }
        }
    }
    return shape;
}

template <class Item>
std::string overlap(const std::vector<Item>& tested, const std::set<Item>& trained,
                    std::string_view what) {
    const auto shared =
        std::ranges::count_if(tested, [&](const Item& item) { return trained.contains(item); });
    return shared == 0 ? "" : fmt::format("{} of its {} {}", shared, tested.size(), what);
}

}  // namespace

Population::Population(const Config& config, const Group& group, const Words& names,
                       std::vector<Structure> structures, std::int64_t first_number, Random random)
    : config_(&config),
      group_(&group),
      names_(&names),
      structures_(std::move(structures)),
      first_number_(first_number),
      per_structure_(scenes_per_structure(config, group, names)),
      random_(random),
      words_order_(per_structure_, random.stream("words")) {}

Scene Population::scene(std::int64_t index) const {
    Random random = random_.stream(index);
    // Shuffled, so that evenly spaced indices do not keep hitting the same words.
    auto digits = static_cast<std::uint32_t>(words_order_(index % per_structure_));
    const auto digit = [&](std::uint32_t size) {
        return static_cast<int>(per_structure_ == max_per_structure
                                    ? random.below(size)
                                    : std::exchange(digits, digits / size) % size);
    };
    const auto pick = [&](const Words& pool, int place, int places) -> const std::string& {
        const std::uint32_t start = part_start(pool, place, places);
        return pool[start + digit(part_start(pool, place + 1, places) - start)];
    };
    Scene scene;
    scene.structure = &structures_[index / per_structure_];
    Characters cast;
    for (int place = 0; place < group_->characters; ++place) {
        scene.names.emplace_back(config_->any_role
                                     ? (*names_)[take_free(cast, digit(names_->size() - place))]
                                     : pick(*names_, place, group_->characters));
    }
    for (int place = 0; place < config_->containers; ++place) {
        scene.containers.emplace_back(pick(config_->container_words, place, config_->containers));
    }
    scene.object = pick(config_->objects, 0, 1);
    draw_turns(scene, random);
    return scene;
}

Scene Population::fresh_scene(std::int64_t index) const {
    const Scene trained = scene(index);
    Scene fresh = trained;
    Random random = random_.stream(index).stream("fresh");
    while (std::ranges::equal(fresh.turns, trained.turns, {}, &Turn::container, &Turn::container)) {
        draw_turns(fresh, random);
    }
    return fresh;
}

void Population::draw_turns(Scene& scene, Random& random) const {
    const auto happens = [&](double probability) {
        return probability > 0 && random.uniform() < probability;
    };
    const auto any = [&](std::int64_t count) { return static_cast<int>(random.below(count)); };
    scene.initial = any(config_->containers);
    scene.turns.clear();
    boost::container::static_vector<int, max_containers> unused;
    for (int container = 0; config_->distinct_moves && container < config_->containers;
         ++container) {
        if (container != scene.initial || config_->containers == group_->characters)
            unused.push_back(container);
    }
    const auto destination = [&] {
        if (!config_->distinct_moves) return any(config_->containers);
        const int container = std::exchange(unused[any(std::ssize(unused))], unused.back());
        unused.pop_back();
        return container;
    };
    for (int step = 0; step < group_->characters; ++step) {
        Turn& turn = scene.turns.emplace_back();
        if (!happens(config_->stay_probability)) turn.container = destination();
        if (step > 0 && happens(config_->return_probability)) {
            turn.visitor = scene.structure->steps[any(step)].leaver;
        }
        if (happens(config_->distractor_probability)) {
            turn.admirer = any(group_->characters);
            turn.admired = scene.containers[any(config_->containers)];
        }
    }
}

Populations make_populations(const Config& config, const tomnn::TaskSetup& setup) {
    const Random random = Random(setup.seed).stream("structures");
    const Group& group = config.group;
    const std::int64_t to_train = setup.settings.integer("train_structures");
    std::int64_t to_test = setup.settings.integer("held_out_structures");
    const Group& tested = config.hold_out == "characters" ? config.test_group : group;
    std::vector<Structure> training;
    std::vector<Structure> held_out;
    std::vector<Structure> deep;  // after the held-out ones
    const std::int64_t more = config.deep_questions > 0 ? further_deep_structures : 0;
    if (config.hold_out == "structures") {
        const std::int64_t total = config.castings(group) * std::ssize(group.templates);
        if (total < 2) {
            setup.settings.reject(
                "any_role",
                "leaves one structure, and so none to hold out; use other "
                "task.interactions, more task.characters, or another task.hold_out");
        }
        if (total < to_train + to_test) to_test = std::min(to_test, total / 2);
        held_out = sample(config, group, random, to_test);
        training = sample(config, group, random, to_train, to_test);
        deep = sample(config, group, random, more, to_test + to_train);
    } else if (config.hold_out == "shapes") {
        const auto parts = divide_shapes(group, setup.settings, random.stream("shapes"));
        training = sample(config, parts[0], random, to_train);
        held_out = sample(config, parts[1], random, to_test);
        deep = sample(config, parts[1], random, more, to_test);
    } else {
        training = sample(config, group, random, to_train);
        held_out = sample(config, tested, random, to_test);
        deep = sample(config, tested, random, more, to_test);
    }
    const std::int64_t trained = std::ssize(training);
    const Words& names = config.hold_out == "names" ? config.held_out_names : config.names;
    deep.insert(deep.begin(), held_out.begin(), held_out.end());
    return {{config, group, config.names, std::move(training), 0, random.stream("training")},
            {config, tested, names, std::move(held_out), trained, random.stream("held out")},
            {config, tested, names, std::move(deep), trained, random.stream("deep")}};
}

std::string shared_material(const Population& tested, const Population& trained,
                            const std::string& hold_out) {
    if (hold_out == "names") {
        return overlap(tested.names(), {trained.names().begin(), trained.names().end()}, "names");
    }
    const int characters = tested.group().characters;
    if (characters != trained.group().characters) return "";
    if (hold_out == "characters") return fmt::format("its scenes of {} characters", characters);

    std::vector<Template> templates;  // of the tested structures, then of the trained ones
    std::vector<std::vector<int>> keys;
    for (const Population* population : {&tested, &trained}) {
        for (const Structure& structure : population->structures()) {
            const Template& shape = templates.emplace_back(template_of(structure));
            std::vector<int>& key = keys.emplace_back(shape.begin(), shape.end());
            if (tested.any_role() || trained.any_role()) continue;
            for (const Step& step : structure.steps) key.push_back(step.leaver);
        }
    }
    if (hold_out == "shapes") {
        std::ranges::transform(shape_classes(templates, characters), keys.begin(),
                               [](int shape) { return std::vector{shape}; });
    }
    const auto middle = keys.begin() + std::ssize(tested.structures());
    return overlap<std::vector<int>>({keys.begin(), middle}, {middle, keys.end()},
                                     hold_out == "shapes" ? "structures' shapes" : "structures");
}

}  // namespace sally_anne
