#pragma once

// What a user should hear about a task's data before any training.

#include <string>
#include <vector>

#include "data/contest.hpp"

namespace tomnn::host {

/// 64-bit keys under which the same text meets itself, however it is spaced.
std::uint64_t story_key(const Example& example);
std::uint64_t question_key(std::uint64_t story, const Question& question);

/// Tells one training split from another, by its text.
std::string training_digest(const Data& data);

/// Faults in the choices of training and validation, and test questions that those two also have.
std::vector<std::string> training_warnings(const RunSpec& spec, const Data& data,
                                           const Contest& contest);

/// Test questions, or more that `data` holds out, which the run `name` was trained on.
std::vector<std::string> overlap_warnings(const RunSpec& spec, const Data& data,
                                          const Data& earlier, const std::string& name);

/// What scoring will say of the test splits, from a sample of each.
std::vector<std::string> test_warnings(const Data& data, const Vocabulary& vocabulary,
                                       const Coverage& coverage);

/// For test questions that the validation split also has.
std::string steering_remark(const RunSpec& spec);

}  // namespace tomnn::host
