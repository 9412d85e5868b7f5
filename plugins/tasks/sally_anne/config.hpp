#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scene.hpp"
#include "tomnn/task.hpp"

namespace sally_anne {

using Words = std::vector<std::string>;

/// The paper's (n, m), with all its templates.
struct Group {
    int characters = 0;
    std::optional<int> interactions;  ///< none for any number
    std::vector<Template> templates;
};

/// The task's options, checked against each other, and its word pools.
struct Config {
    explicit Config(const tomnn::TaskSetup& setup);
    static tomnn::Options options();

    /// How many structures a template gives. If any name can take any role, permuting the
    /// characters tells no new story, so it must not count as held out.
    std::int64_t castings(const Group& of) const {
        return any_role ? 1 : arrangements(of.characters, of.characters);
    }

    Group group;
    Group test_group;  ///< without templates unless tests use another number of characters
    int containers;
    std::vector<int> train_orders, test_orders;
    std::vector<double> order_weights;  ///< of `train_orders`; they sum to 1
    std::int64_t questions_per_scene, hard_questions, deep_questions;
    std::string hold_out;
    double deep_share, stay_probability, return_probability, distractor_probability;
    bool any_role, distinct_moves, balanced_answers;
    Wording wording;
    Words pair_kinds;
    Words names, held_out_names, container_words, objects;
};

}  // namespace sally_anne
