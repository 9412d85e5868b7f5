#pragma once

// A sweep from its manifest to its last run, on one rank or several.

#include <optional>
#include <string>
#include <vector>

#include "store/assign_folders.hpp"
#include "sweep/preflight.hpp"
#include "sweep/sweep.hpp"

namespace tomnn::host {

struct Parallelism {
    int jobs = 1;     ///< runs at once, on each rank
    int threads = 0;  ///< of each run; 0 for its share of the cores
    /// If set, all ranks train each run with it, and do not share out the runs.
    TrainRun* data_parallel = nullptr;
    std::size_t part = 0, parts = 0;  ///< of --part; 0 parts without it
};

/// What a session makes of its runs.
enum class Aim : std::uint8_t {
    results,
    trials,       ///< see Goal::is_trial
    half_trials,  ///< the same, with the last stage of each paused half-way
};

/// The last step with a validation in the first half of training; 0 if there is none.
std::int64_t halfway_step(const TrainOptions& train, std::int64_t steps);

/// How a session left the runs of its part.
struct Outcome {
    std::size_t runs = 0, unfinished = 0;
    std::vector<std::string> failed = {};
    int signal = 0;              ///< that stopped anything
    bool whole_command = false;  ///< it came to the command, and not to a worker alone
};

/// Every rank takes the first three steps, in this order, and none goes on unless all can.
class Session {
  public:
    /// Checks every run. It writes nothing.
    Session(Sweep sweep, Parallelism parallelism, ProcessGroup& group, const Tell& warn,
            Aim aim = Aim::results);
    /// Rank 0 locks the folder, unless `lock` is that of an earlier session there, and gives each
    /// run its place. `lock` must outlive the session.
    void lock_output(const fs::path& out, std::optional<OutputFolder>& lock, const Tell& say,
                     const Tell& warn, const Verify& verify);
    /// On rank 0: a run that has not begun takes over the training of the trial with its settings.
    void adopt_trials(const std::map<Description, RunFolder>& by_fingerprint) const;
    /// Does the runs that are not finished. `listen` is given those of this rank.
    Outcome execute(const std::function<SweepListener(const std::vector<Job>&)>& listen,
                    const Tell& say);
    /// On rank 0: has `report` write what covers all runs, unless other parts have yet to end some.
    /// Returns the number of those.
    std::size_t write_report(const std::function<void()>& report) const;
    /// On rank 0, once the output is locked: does `write` while no other part writes.
    void in_turn(const std::function<void()>& write) const;

    const Sweep& sweep() const { return sweep_; }
    /// Its folders are known on rank 0 once the output is locked, and elsewhere after execute().
    Job job_at(std::size_t index) const;

  private:
    struct PlannedRun {
        std::string name;
        bool finished = false;
        std::string failure;  ///< that the check found
        NLOHMANN_DEFINE_TYPE_INTRUSIVE(PlannedRun, name, finished, failure)
    };

    bool leads() const { return group_.rank() == 0; }
    bool is_own(std::size_t run) const {
        return parallelism_.parts == 0 ||
               stage_chains_[run] % parallelism_.parts == parallelism_.part;
    }
    int own_runs() const;
    int threads_of_each() const;
    /// Returns whether it takes a GPU.
    bool check(const RunSpec& spec, const Plan& plan, const Tell& warn) const;
    void work_on(const std::vector<Job>& jobs, const SweepListener& listener) const;
    int signal_on_any_rank(int own) const;
    Outcome outcome(int workers_signal) const;

    Sweep sweep_;
    Parallelism parallelism_;
    ProcessGroup& group_;
    Aim aim_;
    std::vector<std::size_t> stage_chains_;  // numbered as they come; stages stay together
    std::vector<Preflight> preflights_;
    std::vector<bool> on_gpu_;
    fs::path out_;
    const OutputFolder* folder_ = nullptr;
    std::vector<PlannedRun> runs_;
};

}  // namespace tomnn::host
