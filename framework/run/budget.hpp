#pragma once

#include "model/loaded_model.hpp"
#include "run/inputs.hpp"

namespace tomnn::host {

/// Of a model that has had `steps` of its run's training.
Budget budget_of(const LoadedModel& model, const RunInputs& inputs, std::int64_t steps);
/// Of stored weights. The training behind a checkpoint is not known.
Budget stored_budget(const CheckpointRef& saved);

}  // namespace tomnn::host
