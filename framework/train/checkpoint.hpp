#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/network.hpp"
#include "store/folder.hpp"
#include "system/listener.hpp"

namespace tomnn::host {

/// All that training depends on besides tensors. Schedule and data order follow from the step.
struct TrainingState {
    std::int64_t step = 0;
    bool done = false;
    double loss_sum = 0;  ///< over the steps since the curve's last line
    std::int64_t loss_steps = 0;
    double validation_accuracy = -1;
    std::string precision;  ///< see TrainingFigures
    std::string curve;      ///< with the lines of history.jsonl
};

/// Keeps this checkpoint and the one before it, or only this one once training is done. Only then
/// does it hold the curve, which would otherwise be written again and again: until then
/// its files must be on the disk first.
void save_checkpoint(const RunFolder& folder, const TrainingState& state,
                     const NamedTensors& tensors);

/// Fills `tensors` from the newest checkpoint that is intact, with a warning for each that is not.
std::optional<TrainingState> load_checkpoint(const RunFolder& folder, const NamedTensors& tensors,
                                             const Listener& listener);

}  // namespace tomnn::host
