#pragma once

#include "eval/predictor.hpp"
#include "system/process_group.hpp"

namespace tomnn::host {

struct ValidationScore {
    double accuracy, loss;
};

/// None if the task has no validation questions. Ranks take examples in turn, and all get the
/// score.
std::optional<ValidationScore> validate(const RunSpec& spec, const Dataset& data,
                                        ModelPredictor& predictor, ProcessGroup& group);

/// How many questions that score is over.
std::int64_t count_validation_questions(const RunSpec& spec, const Dataset& data,
                                        const ChoiceFilter& choice_filter);

}  // namespace tomnn::host
