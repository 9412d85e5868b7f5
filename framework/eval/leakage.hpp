#pragma once

// All that a model's weights have been trained on, so that none of it is scored as a test.

#include <boost/unordered/unordered_flat_set.hpp>
#include <memory>
#include <string>
#include <vector>

#include "data/question_keys.hpp"
#include "store/checkpoint_ref.hpp"
#include "store/stored.hpp"

namespace tomnn::host {

class LeakageFilter {
  public:
    /// `vocabulary` must outlive it, as must each task that it is given.
    explicit LeakageFilter(const Vocabulary& vocabulary) : vocabulary_(&vocabulary) {}

    /// Adds what the run of `spec` has read after `steps`. A file or a small task counts whole. A
    /// later call, with more steps, reads only what is new.
    void add_training(const RunSpec& spec, const Dataset& data, std::int64_t earlier_steps,
                      std::int64_t steps);
    /// Adds a stored run, and every run that its weights came from. `candidate`, if any, may be its
    /// task; `same_task` says that it has the run's own settings.
    void add_stored(const CheckpointRef& saved, const Dataset* candidate = nullptr,
                    bool same_task = false);
    /// Keeps all this beside the weights, for when the data has gone or changed.
    void save(const RunFolder& run) const;

    QuestionKeys keys_of(const Example& example) const { return {*vocabulary_, example}; }
    /// For a key of a story or of a question.
    bool was_trained_on(std::uint64_t key) const { return keys_.contains(key); }
    /// Whether a validation that could end training asked this question.
    bool steered(std::uint64_t key) const { return keys_.contains(steering_key(key)); }
    /// False if some training is known neither from its data nor from saved keys.
    bool is_complete() const { return complete_; }

    /// Whether any of training has been read. Of a large task, nothing is before the first step.
    bool has_questions() const {
        return std::ranges::any_of(own_slots_, [](const auto& item) { return item.second > 0; }) ||
               trainings_.size() > 1;
    }

    /// A run behind the weights.
    struct Training {
        std::string name;
        const Dataset* task;  ///< null if it is gone or has changed
    };
    /// The latest first.
    const std::vector<Training>& trainings() const { return trainings_; }

  private:
    static std::uint64_t steering_key(std::uint64_t key) { return Random::scramble(~key); }
    /// By training split, how many of its slots have been read.
    using Slots = std::map<std::string, std::int64_t>;
    void read(const RunSpec& spec, const Dataset& data, std::int64_t earlier_steps,
              std::int64_t steps, Slots& done);
    std::int64_t read(const Dataset& data, const Stream& stream, const Random& order,
                      std::int64_t steps, std::int64_t done);
    bool load(const RunFolder& run);
    const Dataset* find_task(const RunFolder& run, const RunSpec& spec, const std::string& digest);

    const Vocabulary* vocabulary_;
    boost::unordered_flat_set<std::uint64_t> keys_;
    Slots own_slots_;
    bool complete_ = true;
    std::vector<Training> trainings_;
    std::vector<std::unique_ptr<StoredTask>> tasks_;
};

/// The keys of the questions that validation asks.
boost::unordered_flat_set<std::uint64_t> validation_keys(const RunSpec& spec, const Dataset& data,
                                                         const Vocabulary& vocabulary);

}  // namespace tomnn::host
