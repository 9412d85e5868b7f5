#include "pairs.hpp"

#include <algorithm>

namespace sally_anne {
namespace {

/// Another template of the same group: the same exits and moves, with other entrances.
bool vary_presence(const Scene& scene, Structure& structure, const Characters& named,
                   const Group& group, tomnn::Random& random) {
    Characters leaving_order;
    for (const Step& step : structure.steps) leaving_order.push_back(step.leaver);
    const int answer = answer_to(scene, named);
    for (int tries = 0; answer_to(scene, named) == answer; ++tries) {
        if (tries == 16) return false;
        structure = make_structure(group.templates[random.below(std::ssize(group.templates))],
                                   leaving_order);
    }
    return true;
}

/// The move that gives the answer goes to another container: if `distinct`, to one that no move
/// has.
bool vary_move(Scene& scene, const Characters& named, bool distinct, tomnn::Random& random) {
    const int answer = answer_to(scene, named);
    const auto count = std::ssize(scene.containers);
    std::vector<int> others;
    for (int further = 1; further < count; ++further) {
        const auto container = static_cast<int>((answer + further) % count);
        if (!distinct || std::ranges::count(scene.turns, container, &Turn::container) == 0) {
            others.push_back(container);
        }
    }
    if (others.empty()) return false;
    const int other = others[random.below(std::ssize(others))];
    for (Turn& turn : scene.turns) {
        if (turn.container != answer) continue;
        turn.container = other;
        if (answer_to(scene, named) == other) return true;
        turn.container = answer;
    }
    return false;
}

}  // namespace

bool vary(Scene& scene, Structure& structure, const std::string& kind, const Characters& named,
          const Config& config, const Group& group, tomnn::Random& random) {
    if (kind == "move") return vary_move(scene, named, config.distinct_moves, random);
    if (kind == "renaming") {
        std::ranges::rotate(scene.names, scene.names.begin() + 1);
    } else if (kind == "reordering") {
        for (Step& step : structure.steps) std::ranges::reverse(step.entering);
    } else {
        return vary_presence(scene, structure, named, group, random);
    }
    return true;
}

}  // namespace sally_anne
