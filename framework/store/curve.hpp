#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "store/events.hpp"
#include "store/results.hpp"

namespace tomnn::host {

struct CurvePoint {
    std::int64_t step;
    double loss, learning_rate, gradient_norm;
    std::optional<double> validation_accuracy = {}, validation_loss = {};
};

/// One line of metrics.jsonl. It has no clock time, so that runs compare byte for byte.
std::string curve_line(const CurvePoint& point);

/// One line of history.jsonl.
std::string history_line(std::int64_t step, const std::vector<Finding>& findings);
bool is_history_line(std::string_view line);

/// Writes metrics.jsonl, history.jsonl and the TensorBoard events as they grow. A resumed run does
/// again the steps after its checkpoint. Their events are as long as before and go over the old
/// ones, with their times, so that a TensorBoard that has read those never sees a step twice.
class CurveWriter {
  public:
    explicit CurveWriter(const RunFolder& folder);

    /// `lines` are all those of both files, of which what is new gets written.
    void write(std::string_view lines);
    /// Waits until both files are on the disk. When `done`, drops any events beyond the last.
    void sync(bool done);

  private:
    std::string next_record(std::string content);

    fs::path history_file_;
    GrowingFile lines_, events_;
    std::optional<GrowingFile> history_;  // once there is any
    std::vector<Event> earlier_events_;
    std::size_t written_ = 0, event_count_ = 0;
};

}  // namespace tomnn::host
