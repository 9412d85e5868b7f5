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

/// Appends a line of predictions/<split>.jsonl. Written by hand, as there can be millions.
void append_prediction(std::string& line, std::int64_t index, const Observation& seen,
                       bool with_context);

}  // namespace tomnn::host
