#pragma once

#include "eval/scope.hpp"
#include "system/listener.hpp"

namespace tomnn::host {

/// Answers the questions of `scope`, saves the predictions and runs the evaluators. Returns the
/// part of results.json that this gives: metrics, splits, samples, exhibits, warnings, and the
/// checksums of the files that it wrote.
Json score(const RunSpec& spec, const Data& data, const Scope& scope, Predictor& predictor,
           const StoredVocabulary& words, const RunFolder& folder, const Listener& listener);

/// Adds the checksum of one of the run's files to `results`, by which damage is later found.
void record_file(Json& results, const RunFolder& folder, const fs::path& file);

/// Tells an evaluator all that it can hear about one question.
void show(Evaluator& evaluator, const Observation& observation, const Guesses& guesses,
          const RuleAnswers& rivals);

}  // namespace tomnn::host
