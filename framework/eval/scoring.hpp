#pragma once

#include "eval/eval_set.hpp"
#include "system/listener.hpp"

namespace tomnn::host {

/// Answers the questions of `eval_set`, saves the predictions and runs the evaluators. The set's
/// own warnings, and what the results say of the training, are left to the caller.
Results score(const EvalSet& eval_set, Predictor& predictor, const RunFolder& folder,
              const Listener& listener);

/// The evaluators' metrics alone, on the sample of `evaluation.history_questions`.
std::vector<MetricRow> measure(const QuestionFilter& filter, Predictor& predictor);

}  // namespace tomnn::host
