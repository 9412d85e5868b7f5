#pragma once

// A stored model can be scored on a task other than its own, whose test splits may hold what it was
// trained on, and whose seen splits may not.

#include <memory>

#include "eval/scope.hpp"

namespace tomnn::host {

/// For scoring `saved` on `data`, the task of `spec`. If no test split is left, making one is an
/// InputError. It fills in what a vocabulary of format 1 lacks, where the training data is at hand.
class StoredScope {
  public:
    StoredScope(const SavedModel& saved, const RunSpec& spec, const Data& data,
                StoredVocabulary& words);
    StoredScope(const StoredScope&) = delete;
    StoredScope& operator=(const StoredScope&) = delete;

    const Scope& scope() const { return *scope_; }

  private:
    LeakageFilter leakage_;
    std::unique_ptr<QuestionFilter> filter_;
    std::unique_ptr<Scope> scope_;
};

}  // namespace tomnn::host
