#pragma once

#include "engine/listener.hpp"
#include "host/coverage.hpp"
#include "host/folder.hpp"

namespace tomnn::engine {

/// Answers the questions of every evaluated split, saves the predictions and runs the evaluators.
/// Returns the part of results.json that this gives: metrics, splits, samples, exhibits, warnings.
host::Json score(const host::RunSpec& spec, const host::Data& data, Predictor& predictor,
                 const host::UnseenWords& unseen, const host::RunFolder& folder,
                 const Listener& listener);

}  // namespace tomnn::engine
