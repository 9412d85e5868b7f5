#pragma once

#include "engine/checkpoint.hpp"
#include "engine/stepper.hpp"

namespace tomnn::engine {

/// Trains to the end, from the folder's newest checkpoint if it has one. On a stop signal it
/// saves and throws host::Interrupted. Only rank 0 writes.
TrainingState train(const Training& training, const host::RunFolder& folder,
                    const Listener& listener);

}  // namespace tomnn::engine
