#pragma once

#include <optional>
#include <string>

#include "store/events.hpp"
#include "store/training_log.hpp"

namespace tomnn::host {

/// Writes metrics.jsonl, history.jsonl and the TensorBoard events as they grow. A resumed run does
/// again the steps after its checkpoint. Their events are as long as before and go over the old
/// ones, with their times, so that a TensorBoard that has read those never sees a step twice.
class LogWriter {
  public:
    explicit LogWriter(const RunFolder& folder);

    /// Writes what `log` has gained since the last call.
    void write(const TrainingLog& log);
    /// Of the two files together.
    std::size_t bytes() const { return bytes_; }
    /// Waits until both files are on the disk. When `done`, drops any events beyond the last.
    void sync(bool done);

  private:
    std::string next_record(std::string content);

    fs::path history_file_;
    GrowingFile lines_, events_;
    std::optional<GrowingFile> history_;  // once there is any
    std::vector<Event> earlier_events_;
    std::size_t curve_points_ = 0, history_points_ = 0, bytes_ = 0, event_count_ = 0;
};

}  // namespace tomnn::host
