#pragma once

// Where a run stands, as another process can tell.

#include <boost/core/noncopyable.hpp>
#include <chrono>
#include <optional>

#include "store/folder.hpp"
#include "system/listener.hpp"
#include "system/lock.hpp"

namespace tomnn::host {

/// While it lives, its run is running.
class Heartbeat : boost::noncopyable {
  public:
    explicit Heartbeat(RunFolder run);
    ~Heartbeat() { end_training(); }

    void report_progress(const Progress& progress);
    /// Removes progress.json, which holds times.
    void end_training() const;

  private:
    RunFolder run_;
    FolderLock lock_;
    std::chrono::steady_clock::time_point last_told_;
};

struct Status {
    std::string state;  ///< "queued", "running", "finished" or "failed"
    /// Of a run that is not running, the step that it would go on from.
    std::int64_t step = 0;
    std::optional<std::int64_t> steps = {};  ///< none while epochs have yet to be counted
    std::optional<double> seconds_left = {}, validation_accuracy = {};
    std::string error = {};
};

/// It writes nothing.
Status status_of(const RunFolder& run);

}  // namespace tomnn::host
