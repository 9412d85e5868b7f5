#pragma once

// What a user should hear about a task's data before any training.

#include <string>
#include <vector>

#include "data/choice_filter.hpp"

namespace tomnn::host {

/// Tells one training split from another, by its text.
std::string training_digest(const Dataset& data);

/// Faults in the choices of training and validation.
std::vector<std::string> training_warnings(const Dataset& data, const ChoiceFilter& choice_filter);

/// Words of the test splits that training lacks, from a sample of each.
std::vector<std::string> word_warnings(const Dataset& data, const Vocabulary& vocabulary,
                                       const Coverage& coverage);

/// For test questions that the validation split also has.
std::string steering_remark(const RunSpec& spec);

}  // namespace tomnn::host
