#pragma once

#include "eval/scope.hpp"
#include "system/listener.hpp"

namespace tomnn::host {

/// Answers the questions of `scope`, saves the predictions and runs the evaluators. The scope's
/// own warnings, and what the results say of the training, are left to the caller.
Results score(const Scope& scope, Predictor& predictor, const RunFolder& folder,
              const Listener& listener);

/// The evaluators' metrics alone, on the sample of `evaluation.history_questions`.
std::vector<Finding> measure(const QuestionFilter& filter, Predictor& predictor);

}  // namespace tomnn::host
