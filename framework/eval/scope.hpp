#pragma once

// Which questions are scored. A stored model can be scored on a task other than its own, whose
// test splits may hold what it was trained on, and whose seen splits may not.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "store/training_record.hpp"

namespace tomnn::host {

struct Scope {
    std::vector<Split> splits;
    /// Of each split's sample, the indices of the examples that are not scored.
    std::map<std::string, std::set<std::int64_t>> left_out = {};
    std::vector<std::string> warnings = {};
};

/// For scoring the stored `run` on `data`, the task of `spec`: without trained questions in test
/// splits, and without seen splits that were not seen. If no test split is left, that is an
/// InputError. Fills in what a vocabulary of format 1 lacks, where the training data is at hand.
Scope scope_for_stored(const RunFolder& run, const RunSpec& spec, const Data& data,
                       StoredVocabulary& words);

}  // namespace tomnn::host
