#pragma once

// train.start_from: what a run takes over from an earlier one.

#include <optional>

#include "store/saved_model.hpp"
#include "store/training_record.hpp"
#include "system/listener.hpp"

namespace tomnn::host {

class Network;

class Start {
  public:
    /// None for a run that starts afresh. Weights that it cannot start from are an InputError.
    static std::optional<Start> of(const RunSpec& spec);

    const SavedModel& saved() const { return saved_; }
    const StoredVocabulary& words() const { return words_; }
    /// All that lie behind the weights.
    std::int64_t steps() const { return words_.earlier_steps + saved_.figures().steps; }
    /// Rows for new words and positions stay as they were drawn.
    void copy_weights(const RunSpec& spec, const Network& network, const Listener& listener) const;

  private:
    explicit Start(SavedModel saved)
        : saved_(std::move(saved)), words_(StoredVocabulary::load(saved_.run)) {}

    SavedModel saved_;
    StoredVocabulary words_;
};

/// vocabulary_of(), after the words of the run's start.
Vocabulary run_vocabulary(const RunSpec& spec, const Data& data);

}  // namespace tomnn::host
