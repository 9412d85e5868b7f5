#pragma once

// train.start_from: what a run takes over from an earlier one.

#include <optional>

#include "store/checkpoint_ref.hpp"
#include "store/training_record.hpp"
#include "system/listener.hpp"

namespace tomnn::host {

class LoadedModel;

class WarmStart {
  public:
    /// None for a run that starts afresh. Weights that it cannot start from are an InputError.
    static std::optional<WarmStart> of(const RunSpec& spec);

    const CheckpointRef& saved() const { return saved_; }
    const StoredVocabulary& vocab() const { return vocab_; }
    /// All that lie behind the weights.
    std::int64_t steps() const { return vocab_.earlier_steps + saved_.stats().steps; }
    /// Adds what training has covered so far, and its steps.
    void add_to(StoredVocabulary& vocab) const {
        vocab.coverage = vocab.coverage.after(vocab_.coverage, vocab_.vocabulary.size());
        vocab.earlier_steps = steps();
    }
    /// Rows for new words and positions stay as they were drawn.
    void copy_weights(const RunSpec& spec, const LoadedModel& model,
                      const Listener& listener) const;

  private:
    explicit WarmStart(CheckpointRef saved)
        : saved_(std::move(saved)), vocab_(StoredVocabulary::load(saved_.run)) {}

    CheckpointRef saved_;
    StoredVocabulary vocab_;
};

/// vocabulary_of(), after the words of the run's start.
Vocabulary run_vocabulary(const RunSpec& spec, const Dataset& data);

}  // namespace tomnn::host
