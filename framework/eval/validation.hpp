#pragma once

#include "eval/predictor.hpp"
#include "system/process_group.hpp"

namespace tomnn::host {

/// Of a mixture, the mean over its tasks. Each counts the same, whatever its weight in training.
struct ValidationScore {
    double accuracy, loss;
    std::vector<std::pair<std::string, double>> by_split = {};  ///< accuracies
};

/// None if the task has no validation questions. Ranks take examples in turn, and all get the
/// score.
std::optional<ValidationScore> validate(const RunSpec& spec, const Dataset& data,
                                        ModelPredictor& predictor, ProcessGroup& group);

/// How many questions that score is over.
std::int64_t count_validation_questions(const RunSpec& spec, const Dataset& data,
                                        const ChoiceFilter& choice_filter);

}  // namespace tomnn::host
