#pragma once

#include <string>
#include <vector>

#include "tomnn/task.hpp"

namespace story_world {

/// The task's checked options, and its word pools.
struct Config {
    static tomnn::Options options();
    explicit Config(const tomnn::TaskSetup& setup);

    tomnn::Settings given;
    int characters, rooms, objects, containers, episodes;
    double move_probability, return_probability, speech_probability, public_probability;
    double lie_probability, spy_probability, distraction_probability, idle_probability;
    bool open_containers, shallow_speech, first_object_only;
    std::string wording, hold_out;
    std::vector<std::int64_t> train_orders, test_orders;
    std::int64_t questions_per_story, hard_questions;
    double hard_share;
    std::vector<std::string> names, held_out_names, room_words, object_words, container_words;

    bool has_lies() const { return speech_probability > 0 && lie_probability > 0; }
    bool has_secrets() const { return spy_probability > 0 || distraction_probability > 0; }
};

}  // namespace story_world
