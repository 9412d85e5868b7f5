#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/loaded_model.hpp"
#include "store/folder.hpp"
#include "store/training_log.hpp"
#include "system/listener.hpp"

namespace tomnn::host {

/// All that training depends on besides tensors. Schedule and data order follow from the step.
struct TrainingState {
    std::int64_t step = 0;
    bool done = false;
    double loss_sum = 0;  ///< over the steps since the curve's last line
    std::int64_t loss_steps = 0;
    double validation_accuracy = -1;
    std::string precision;  ///< see TrainStats
    TrainingLog log = {};
};

/// Keeps this checkpoint and the one before it, or only this one once training is done. Only then
/// does it hold the log, which would otherwise be written again and again. Until then the log's
/// files, of `log_bytes` together, must be on the disk first.
void save_checkpoint(const RunFolder& folder, const TrainingState& state, std::size_t log_bytes,
                     const NamedTensors& tensors);

/// Fills `tensors` from the newest checkpoint that is intact, with a warning for each that is not.
std::optional<TrainingState> load_checkpoint(const RunFolder& folder, const NamedTensors& tensors,
                                             const Listener& listener);

}  // namespace tomnn::host
