#pragma once

#include "run/inputs.hpp"
#include "store/provenance.hpp"

namespace tomnn::host {

/// Opens a run's folder for an attempt, and makes the run finished at its end.
class RunWriter {
  public:
    /// `inputs` must outlive it.
    RunWriter(const RunFolder& folder, const RunInputs& inputs, const HardwareInfo& hardware);

    const RunFolder& folder() const { return folder_; }
    Provenance& provenance() { return provenance_; }
    /// Records how long `train` takes, even if it is interrupted.
    TrainStats timed_training(const std::function<TrainStats()>& train);
    /// Writes the curve and the history as `steps` of training left them, and then `last`.
    void rewrite_log(std::int64_t steps, const std::optional<HistoryPoint>& last = {}) const;
    void finish(Results results);

  private:
    RunFolder folder_;
    const RunInputs& inputs_;
    Provenance provenance_;
};

}  // namespace tomnn::host
