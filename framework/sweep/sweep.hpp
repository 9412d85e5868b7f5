#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sweep/job.hpp"
#include "system/listener.hpp"
#include "system/process_group.hpp"
#include "system/worker.hpp"

namespace tomnn::host {

struct SweepListener {
    std::function<Listener(const Job&)> started;
    std::function<void(const Job&)> finished;
    std::function<void(const Job&, const std::string& error)> failed;
    /// `signal` may have gone to the job's process alone.
    std::function<void(const Job&, int signal)> interrupted;
};

/// Writes the run's error.txt, and tells the listener.
void fail(const Job& job, const std::string& error, const SweepListener& listener);

/// Gives each run a worker of its own, so that even a crash leaves the others to finish. A
/// failure is recorded in the run's error.txt. After a stop signal no further run starts.
void run_in_workers(const std::vector<Job>& jobs, int workers, int threads,
                    const SweepListener& listener);

/// train_run() of the engine.
using TrainRun = void(const RunSpec&, const RunFolder&, Resources, ProcessGroup&, const Listener&,
                      Goal);
/// Trains each run in turn across all ranks. A failure that they do not all share is thrown, and
/// the caller must end the job.
void run_data_parallel(const std::vector<Job>& jobs, int threads, ProcessGroup& group,
                       const SweepListener& listener, TrainRun* train_run);

}  // namespace tomnn::host
