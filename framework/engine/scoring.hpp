#pragma once

#include "engine/listener.hpp"
#include "host/scope.hpp"

namespace tomnn::engine {

/// Answers the questions of `scope`, saves the predictions and runs the evaluators. Returns the
/// part of results.json that this gives: metrics, splits, samples, exhibits, warnings, and the
/// checksums of the files that it wrote.
host::Json score(const host::RunSpec& spec, const host::Data& data, const host::Scope& scope,
                 Predictor& predictor, const host::StoredVocabulary& words,
                 const host::RunFolder& folder, const Listener& listener);

/// Adds the checksum of one of the run's files to `results`, by which damage is later found.
void record_file(host::Json& results, const host::RunFolder& folder, const host::fs::path& file);

/// Tells an evaluator all that it can hear about one question.
void show(Evaluator& evaluator, const Observation& observation, const Guesses& guesses,
          const RuleAnswers& rivals);

}  // namespace tomnn::engine
