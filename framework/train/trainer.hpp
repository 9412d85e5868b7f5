#pragma once

#include "train/checkpoint.hpp"
#include "train/stepper.hpp"

namespace tomnn::host {

/// Trains to the end, from the folder's newest checkpoint if it has one. On a stop signal it
/// saves and throws Interrupted. Only rank 0 writes.
TrainingState train(const Training& training, const RunFolder& folder, const Listener& listener);

/// What to tell the user if training asked for bf16 and `used` something else.
std::optional<std::string> precision_warning(const TrainOptions& train, const std::string& used);

}  // namespace tomnn::host
