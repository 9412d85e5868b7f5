#pragma once

#include <functional>
#include <string>
#include <vector>

#include "run/run.hpp"
#include "system/listener.hpp"
#include "system/process_group.hpp"
#include "system/worker.hpp"

namespace tomnn::host {

struct Job {
    const RunSpec* spec;
    RunFolder folder;
    std::optional<RunFolder> after = {};  ///< the stage before it, which must finish first
    Goal goal = {};
    std::int64_t steps = 0;
    double work = 1;  ///< a guess at how long it takes, against other jobs
};

struct SweepListener {
    std::function<Listener(const Job&)> started;
    std::function<void(const Job&)> finished;
    std::function<void(const Job&, const std::string& error)> failed;
    /// `signal` may have gone to the job's process alone.
    std::function<void(const Job&, int signal)> interrupted;
};

struct Workers {
    int count;
    int threads;     ///< of each
    int first_slot;  ///< see Resources::slot
};

/// Writes the run's error.txt, and tells the listener.
void fail(const Job& job, const std::string& error, const SweepListener& listener);

/// Gives each run a worker of its own, so that even a crash leaves the others to finish. A
/// failure is recorded in the run's error.txt. After a stop signal no further run starts.
void run_in_workers(const std::vector<Job>& jobs, Workers workers, const SweepListener& listener);
/// That worker: the service "run".
int serve_run(const Json& request, const Send& send);

/// Trains each run in turn across all ranks. A failure that they do not all share is thrown, and
/// the caller must end the job.
void run_data_parallel(const std::vector<Job>& jobs, int threads, ProcessGroup& group,
                       const SweepListener& listener);

}  // namespace tomnn::host
