#pragma once

// The options that belong to the host. host_options.cpp declares each, with its meaning.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tomnn/options.hpp"

namespace tomnn::host {

struct HostTable {
    Settings given;  ///< the same values by name, with where each was written
};

struct TopOptions : HostTable {
    std::string name, variant;
    std::int64_t seed = 0, stage = 0;
    std::vector<std::string> plugin_path;
};

struct VocabularyOptions : HostTable {
    bool phrases = false, digits = false;
    std::int64_t size = 0;
    std::string answers;

    bool sequences() const { return answers == "sequence"; }
};

struct TrainOptions : HostTable {
    std::int64_t steps = 0, batch_size = 0, accumulation = 0, warmup_steps = 0;
    double epochs = 0, learning_rate = 0, decay_to = 0, weight_decay = 0;
    double beta1 = 0, beta2 = 0, epsilon = 0, clip_norm = 0, stop_at_accuracy = 0;
    std::int64_t validate_every = 0, validation_questions = 0, log_every = 0, checkpoint_every = 0;
    std::int64_t keep_every = 0;
    double decay_fraction = 0, momentum = 0;
    std::string optimizer, schedule, loss, device, precision, start_from;
    bool shuffle_labels = false, activation_checkpointing = false, deterministic = false;
    bool check_model = false;
    std::vector<std::string> tuned;

    /// Whether the validation split has a part in what weights the run ends with.
    bool is_steered() const { return stop_at_accuracy > 0 || !tuned.empty(); }
};

struct EvaluationOptions : HostTable {
    std::vector<std::string> splits;
    std::int64_t questions = 0, batch_size = 0, batch_tokens = 0, every = 0, history_questions = 0;
    double mastery = 0;
};

struct HostOptions {
    TopOptions top;
    VocabularyOptions vocabulary;
    TrainOptions train;
    EvaluationOptions evaluation;

    /// Takes the checked settings of one of host_tables().
    void adopt(const Settings& table);
    /// In the order of host_tables().
    std::vector<const Settings*> tables() const {
        return {&top.given, &vocabulary.given, &train.given, &evaluation.given};
    }
};

/// The manifest tables that belong to the host, by name. The top level is "".
const std::vector<std::pair<std::string, Options>>& host_tables();

/// The host's keys of [model]. A plugin that has an option of such a name keeps it.
const Options& sizing_options();
/// Those of each of [[tasks]], beside the plugin's own.
const Options& mixture_options();
/// Those of [tune], beside the keys that it tunes.
const Options& tune_options();

/// "a whole number", "a list of text", ...
std::string type_of(const Option& option);
/// "1 to 1024" or "a, b, c"; empty where anything goes.
std::string allowed_for(const Option& option);

}  // namespace tomnn::host
