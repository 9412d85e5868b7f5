#pragma once

#include "eval/predictor.hpp"
#include "system/collective.hpp"

namespace tomnn::host {

struct ValidationScore {
    double accuracy, loss;
};

/// None if the task has no validation questions. Ranks take examples in turn, and all get the
/// score.
std::optional<ValidationScore> validate(const RunSpec& spec, const Data& data,
                                        NetworkPredictor& predictor, Collective& job);

/// How many questions that score is over.
std::int64_t count_validation_questions(const RunSpec& spec, const Data& data,
                                        const Contest& contest);

}  // namespace tomnn::host
