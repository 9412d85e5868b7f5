#include <algorithm>

#include "scene.hpp"

namespace sally_anne {
namespace {

int step_of(const Scene& scene, int character) {
    const auto& steps = scene.structure->steps;
    return static_cast<int>(std::ranges::find(steps, character, &Step::leaver) - steps.begin());
}

int location_after(const Scene& scene, int step) {
    while (step >= 0 && scene.turns[step].container == nobody) --step;
    return step < 0 ? scene.initial : scene.turns[step].container;
}

bool present_at(const Scene& scene, int step, int character) {
    const int leaver = scene.structure->steps[step].leaver;
    return character == leaver || character == scene.turns[step].visitor ||
           edge(character, leaver, scene.structure->graph).second;
}

/// With visitors, an edge says who was in the room when a character left for the last time.
BeliefGraph graph_with_visitors(const Scene& scene) {
    const int characters = static_cast<int>(scene.turns.size());
    BeliefGraph graph(characters);
    for (int character = 0; character < characters; ++character) {
        int last = characters - 1;
        while (!present_at(scene, last, character)) --last;
        const int leaver = scene.structure->steps[last].leaver;
        for (int other = 0; other < characters; ++other) {
            // A visitor goes after the step's leaver has gone.
            if (other != character && other != leaver && present_at(scene, last, other)) {
                add_edge(other, character, graph);
            }
        }
    }
    return graph;
}

bool is_visited(const Scene& scene) {
    return std::ranges::any_of(scene.turns,
                               [](const Turn& turn) { return turn.visitor != nobody; });
}

}  // namespace

Characters chain_of(const Scene& scene, const Characters& named) {
    return is_visited(scene) ? belief_chain(graph_with_visitors(scene), named)
                             : belief_chain(scene.structure->graph, named);
}

int answer_to(const Scene& scene, const Characters& named) {
    const Characters chain = chain_of(scene, named);
    int step =
        is_visited(scene) ? static_cast<int>(scene.turns.size()) - 1 : step_of(scene, chain.back());
    for (; step >= 0; --step) {
        if (scene.turns[step].container != nobody && std::ranges::all_of(chain, [&](int member) {
                return present_at(scene, step, member);
            })) {
            return scene.turns[step].container;
        }
    }
    return scene.initial;
}

std::array<int, rule_names.size()> rule_answers(const Scene& scene, const Characters& named,
                                                std::uint64_t lot) {
    Characters steps;
    for (const int character : named) steps.push_back(step_of(scene, character));
    std::array<int, max_containers> moves{};
    for (const Turn& turn : scene.turns) {
        if (turn.container != nobody) ++moves[turn.container];
    }
    return {location_after(scene, steps.front()),
            location_after(scene, steps[steps.size() > 1 ? 1 : 0]),
            location_after(scene, steps.back()),
            location_after(scene, std::ranges::min(steps)),
            location_after(scene, std::ranges::max(steps)),
            location_after(scene, steps[lot % steps.size()]),
            scene.initial,
            location_after(scene, static_cast<int>(scene.turns.size()) - 1),
            static_cast<int>(std::ranges::max_element(moves) - moves.begin())};
}

boost::container::static_vector<int, 2 * max_characters> answers_by_place(const Scene& scene,
                                                                          const Characters& named) {
    Characters steps;
    for (const int character : named) steps.push_back(step_of(scene, character));
    boost::container::static_vector<int, 2 * max_characters> answers;
    for (const int step : steps) answers.push_back(location_after(scene, step));
    std::ranges::sort(steps);
    for (const int step : steps) answers.push_back(location_after(scene, step));
    return answers;
}

}  // namespace sally_anne
