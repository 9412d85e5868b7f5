#pragma once

// Whether a model's logits follow from the tokens before them, and from nothing else. Each check
// throws the cause if they do not. It runs the model on rows of `length` random tokens.

#include "model/loaded_model.hpp"

namespace tomnn::host {

/// Adds noise to every weight, so that no special initial value, such as a zero, hides a fault.
void shake_weights(const LoadedModel& network);

void require_causality(const LoadedModel& network, std::int64_t length, bool training);
void require_independent_rows(const LoadedModel& network, std::int64_t length, bool training);

/// Why the model that `make` builds would get false scores; empty if it passes both checks in both
/// modes.
std::string cause_of_false_scores(const std::function<LoadedModel()>& make, std::int64_t length);

/// Throws `otherwise` unless the two are equal but for rounding.
void require_close(const Tensor& actual, const Tensor& expected, const std::string& otherwise);

}  // namespace tomnn::host
