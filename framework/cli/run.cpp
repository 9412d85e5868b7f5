#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "model/hardware.hpp"
#include "report/page.hpp"
#include "report/summary.hpp"
#include "run/memory.hpp"
#include "run/sweep.hpp"
#include "store/admission.hpp"
#include "store/relocation.hpp"
#include "store/repair.hpp"
#include "system/process.hpp"

namespace tomnn::cli {
namespace {

namespace fs = std::filesystem;

/// Overrides go into the default name, so that a variation does not collide with the original.
fs::path output_path(const Arguments& arguments, const host::RunSpec& spec) {
    if (arguments.has("out")) return arguments.text("out");
    const std::string changes = host::overrides_name(arguments.list("set"));
    return fs::path("results") /
           (host::file_name_for(spec.top.name) + (changes.empty() ? "" : "_" + changes));
}

class Session {
  public:
    Session(const Arguments& arguments, host::Collective& ranks)
        : arguments_(arguments), ranks_(ranks) {}

    /// Checks every run, then rank 0 takes the folder. Nothing else is written.
    void prepare() {
        sweep_ =
            host::resolve(host::open_manifest(arguments_.text("MANIFEST"), arguments_.list("set")));
        const std::string mode = arguments_.choice("mpi", {"auto", "data", "runs"});
        together_ =
            ranks_.size() > 1 && (mode == "data" || (mode == "auto" && sweep_.runs.size() == 1));
        jobs_ = static_cast<int>(arguments_.integer("jobs", 1, 1, 4096));
        threads_ = static_cast<int>(arguments_.integer("threads", 0, 1, 1024));
        if (together_ && jobs_ > 1) {
            throw InputError(
                "--jobs: ranks that train one model together cannot also run several; add --mpi "
                "runs");
        }
        host::kernels_in_use();  // a bad TOMNN_KERNELS is bad input too
        for (const host::RunSpec& spec : sweep_.runs) check(spec);
        out_ = output_path(arguments_, sweep_.runs[0]);
    }

    void take_folder() {
        if (!leads()) return;
        folder_.emplace(out_);
        std::vector<host::Identity> identities;
        std::ranges::transform(sweep_.runs, std::back_inserter(identities), host::identity_of);
        for (const host::RunFolder& folder : folder_->admit(sweep_, identities, say)) {
            if (folder.finished()) {
                std::ranges::for_each(reopen_if_damaged(folder, side_checksums_[agenda_.size()]),
                                      warn);
            }
            agenda_.push_back({folder.name(), folder.finished()});
        }
    }

    int execute() {
        std::string shared = host::dump(agenda_);
        ranks_.broadcast(shared, 0);
        agenda_ = host::Json::parse(shared);
        std::vector<host::Job> mine;
        int waiting = 0;
        for (std::size_t index = 0; index < agenda_.size(); ++index) {
            if (agenda_[index][1] == true) continue;
            if (waiting++ % ranks_.size() == ranks_.rank() || together_) {
                mine.push_back({&sweep_.runs[index], folder_of(index)});
            }
        }
        if (leads() && std::cmp_less(waiting, agenda_.size())) {
            say(fmt::format("Skipping {} of {} runs, which are finished.", agenda_.size() - waiting,
                            agenda_.size()));
        }
        host::catch_stop_signals();
        work_on(mine);
        ranks_.wait();
        const int to_command = signal_on_any_rank(host::stop_signal());
        const int to_worker = signal_on_any_rank(workers_signal_);
        return leads() ? conclude(to_command != 0 ? to_command : to_worker, to_command != 0) : 0;
    }

  private:
    bool leads() const { return ranks_.rank() == 0; }
    host::RunFolder folder_of(std::size_t index) const {
        return {out_ / "runs" / agenda_[index][0].get<std::string>()};
    }

    /// The first of the stop signals that is any rank's `own`, or 0. Every rank must call it.
    int signal_on_any_rank(int own) {
        for (const int signal : host::stop_signals) {
            double ranks_with_it = own == signal ? 1 : 0;
            ranks_.sum(std::span(&ranks_with_it, 1));
            if (ranks_with_it > 0) return signal;
        }
        return 0;
    }

    void check(const host::RunSpec& spec) {
        const host::Plan plan = host::make_plan(spec);
        side_checksums_.push_back(plan.side_checksums);
        if (std::ranges::count(plan.splits, Role::train, &Split::role) == 0) {
            spec.task.settings.reject("plugin",
                                      "has no training split as it is set up; give it one, or "
                                      "score a trained run on it with 'tomnn evaluate'");
        }
        const bool gpu = host::uses_gpu(spec.train);
        const int at_once =
            std::min(jobs_ * ranks_.local_size(),
                     together_ ? ranks_.local_size() : static_cast<int>(sweep_.runs.size()));
        if (const auto problem =
                host::memory_problem(spec, plan, at_once, together_ ? ranks_.size() : 1)) {
            if (!gpu) throw InputError(*problem);
            warn(*problem);  // a GPU fails cleanly when it is full, so the estimate need not be
                             // trusted
        }
    }

    void work_on(const std::vector<host::Job>& jobs) {
        const int workers = std::clamp(static_cast<int>(jobs.size()), 1, jobs_);
        // Shared out by --jobs as given, so that a resumed sweep has the threads that it began
        // with.
        const int sharers = std::min(jobs_, static_cast<int>(sweep_.runs.size()));
        const int threads = threads_ > 0
                                ? threads_
                                : std::max(1, host::cores_per_rank(ranks_.local_size()) / sharers);
        ProgressBoard board;
        std::size_t done = 0;
        const host::SweepListener listener{
            [&](const host::Job& job) { return board.listener_for(job.folder.name()); },
            [&](const host::Job& job) {
                board.remove(job.folder.name());
                say(fmt::format("{}: finished ({} of {})", job.folder.name(), ++done, jobs.size()));
            },
            [&](const host::Job& job, const std::string& error) {
                board.remove(job.folder.name());
                print_error(fmt::format("{}: {}", job.folder.name(), error));
            },
            [&](const host::Job& job, int signal) {
                board.remove(job.folder.name());
                workers_signal_ = signal;
                say(fmt::format("{}: interrupted {}", job.folder.name(),
                                job.folder.holds_work() ? "and saved" : "before its first step"));
            }};
        if (together_) return host::run_together(jobs, threads, ranks_, listener);
        host::run_apart(jobs, {workers, threads, ranks_.local_rank() * jobs_}, listener);
    }

    /// Returns the exit code. `signal` stopped the whole command, or else one of its workers.
    int conclude(int signal, bool whole_command) const {
        std::vector<std::string> failed;
        std::size_t unfinished = 0;
        for (std::size_t index = 0; index < agenda_.size(); ++index) {
            const host::RunFolder folder = folder_of(index);
            if (folder.finished()) continue;
            ++unfinished;
            if (signal == 0 || fs::exists(folder.failure())) failed.push_back(folder.name());
        }
        if (!whole_command || unfinished == 0) {
            const std::vector<report::Run> runs = report::load_runs({out_});
            report::write_report(runs, out_);
            if (std::ranges::any_of(runs, &report::Run::finished)) {
                print_summary(render(report::default_table(runs), "text"));
            }
            say("Report: " + (out_ / "report.html").string());
            if (!failed.empty()) {
                print_error(fmt::format("{} of {} runs failed: {}", failed.size(), agenda_.size(),
                                        fmt::join(failed, ", ")));
                return 1;
            }
        }
        if (unfinished == 0) return 0;
        say(fmt::format("Interrupted, with {} of {} runs to go. The same command resumes.",
                        unfinished, agenda_.size()));
        return 128 + signal;
    }

    const Arguments& arguments_;
    host::Collective& ranks_;
    host::Sweep sweep_;
    std::vector<std::vector<std::string>> side_checksums_;  // of each run
    int workers_signal_ = 0;  // that stopped one of them, and perhaps no other
    bool together_ = false;
    int jobs_ = 1, threads_ = 0;
    fs::path out_;
    std::optional<host::OutputFolder> folder_;
    host::Json agenda_ = host::Json::array();  // for each run, its name and whether it is finished
};

/// Runs `step` on every rank. If it fails on any, the first of them prints why, and all get its
/// exit code.
template <class Step>
int agreed(host::Collective& ranks, const Step& step) {
    std::exception_ptr error;
    std::vector<double> failed(ranks.size());
    try {
        step();
    } catch (...) {
        error = std::current_exception();
        failed[ranks.rank()] = 1;
    }
    ranks.sum(std::span(failed));
    double code = 0;
    try {
        if (std::ranges::find(failed, 1) - failed.begin() == ranks.rank()) {
            std::rethrow_exception(error);
        }
    } catch (...) {
        code = report_current_error();
    }
    ranks.sum(std::span(&code, 1));
    return static_cast<int>(code);
}

int run(const Arguments& arguments) {
    outlive_readers();
    const auto ranks = host::join_job();
    Session session(arguments, *ranks);
    if (const int code = agreed(*ranks, [&] { session.prepare(); })) return code;
    if (const int code = agreed(*ranks, [&] { session.take_folder(); })) return code;
    try {
        return session.execute();
    } catch (...) {
        const int code = report_current_error();
        ranks->abort(code);  // the others may be waiting for this rank
        return code;
    }
}

}  // namespace

Command run_command() {
    return {
        "run",
        "Train and evaluate every run of a manifest; run it again to resume",
        {manifest_operand,
         set_flag,
         {"out", "DIR", "the output folder (default: results/<name>, with any --set in its name)"},
         {"jobs", "N", "runs at once, which share out the cores (default: 1)"},
         {"threads", "N", "threads of each run (default: its share of the cores)"},
         {"mpi", "MODE",
          "under mpirun: 'data' trains each run on all ranks, 'runs' shares out the runs, and "
          "'auto' is data for a single run"}},
        run};
}

}  // namespace tomnn::cli
