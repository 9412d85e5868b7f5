#include "sweep/sweep.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <list>
#include <set>

#include "manifest/spec_json.hpp"
#include "system/signals.hpp"

namespace tomnn::host {
namespace {

/// A job in the hands of a worker.
class Attempt {
  public:
    Attempt(const Job& job, int threads, const SweepListener& sweep)
        : job_(job),
          listener_(sweep.started(job)),
          worker_("run",
                  {{"spec", to_json(*job.spec)},
                   {"folder", job.folder.path.string()},
                   {"goal", job.goal},
                   {"threads", threads},
                   {"gpu", job.gpu}},
                  job.gpu ? Start::fresh : Start::any) {}

    const Job& job() const { return job_; }
    const Worker& worker() const { return worker_; }

    /// Takes what the worker has sent. False once it has ended, and that has been told.
    bool attend(const SweepListener& sweep) {
        if (worker_.receive([&](const Json& message) { hear(message.at(0), message.at(1)); }))
            return true;
        const int signal = worker_.status() - 128;
        if (job_.goal.is_reached_by(job_.folder)) {
            sweep.finished(job_);
        } else if (std::ranges::count(stop_signals, signal) > 0) {
            sweep.interrupted(job_, signal);
        } else {
            fail(job_, error_.empty() ? worker_.cause_of_end() : error_, sweep);
        }
        return false;
    }

  private:
    void hear(const std::string& kind, const Json& content) {
        if (kind == "progress") listener_.progress(content.get<Progress>());
        if (kind == "note") listener_.note(content);
        if (kind == "warning") listener_.warn(content);
        if (kind == "error") error_ = content;
    }

    const Job& job_;
    Listener listener_;
    Worker worker_;
    std::string error_;
};

/// Asked once nobody works on the stage before. If that was only interrupted, the job is left to
/// go.
bool can_start(const Job& job, const SweepListener& listener) {
    if (!job.after || job.after->finished()) return true;
    if (fs::exists(job.after->failure())) {
        fail(job, fmt::format("the stage before it, {}, has failed", job.after->name()), listener);
    }
    return false;
}

}  // namespace

bool Goal::is_reached_by(const RunFolder& run) const {
    if (run.finished()) return true;
    const std::vector<fs::path> saved = run.checkpoint_files();
    return pause_at > 0 && !saved.empty() && *step_of_checkpoint(saved[0]) >= pause_at &&
           !fs::exists(run.failure());
}

void fail(const Job& job, const std::string& error, const SweepListener& listener) {
    std::string message = error;
    try {
        write_file(job.folder.failure(), error + "\n");
    } catch (const std::runtime_error&) {
        message += " (and error.txt could not be written)";
    }
    listener.failed(job, message);
}

void run_in_workers(const std::vector<Job>& jobs, int workers, int threads,
                    const SweepListener& listener) {
    std::vector<std::unique_ptr<Attempt>> slots(workers);
    std::list<const Job*> waiting;
    std::set<fs::path> open;  // the folders of jobs that wait or run
    for (const Job& job : jobs) {
        waiting.push_back(&job);
        open.insert(job.folder.path);
    }
    const auto next_job = [&]() -> const Job* {
        for (auto at = waiting.begin(); at != waiting.end();) {
            const Job* job = *at++;
            if (job->after && open.contains(job->after->path)) continue;
            waiting.erase(std::prev(at));
            if (can_start(*job, listener)) return job;
            open.erase(job->folder.path);
        }
        return nullptr;
    };
    while (true) {
        std::vector<pollfd> watched;
        for (int slot = 0; slot < workers; ++slot) {
            if (const Job* job = !slots[slot] && stop_signal() == 0 ? next_job() : nullptr) {
                slots[slot] = std::make_unique<Attempt>(*job, threads, listener);
            }
            if (slots[slot] && stop_signal() != 0) {
                slots[slot]->worker().signal(stop_signal());
            }
            watched.push_back({slots[slot] ? slots[slot]->worker().descriptor() : -1, POLLIN, 0});
        }
        if (std::ranges::count(slots, nullptr, &std::unique_ptr<Attempt>::get) == workers) {
            return;
        }
        poll(watched.data(), watched.size(), 200);
        for (int slot = 0; slot < workers; ++slot) {
            if (watched[slot].revents == 0 || slots[slot]->attend(listener)) continue;
            open.erase(slots[slot]->job().folder.path);
            slots[slot].reset();
        }
    }
}

void run_data_parallel(const std::vector<Job>& jobs, int threads, ProcessGroup& group,
                       const SweepListener& listener, TrainRun* train_run) {
    dismiss_idle_workers();  // a rank trains in its own process
    const bool leads = group.rank() == 0;
    for (const Job& job : jobs) {
        double ready = leads && can_start(job, listener) ? 1 : 0;
        group.sum(std::span(&ready, 1));
        if (ready == 0) continue;
        double interrupted = 0;
        try {
            train_run(*job.spec, job.folder, {threads, job.gpu, group.local_rank()}, group,
                      leads ? listener.started(job) : Listener(), job.goal);
            if (leads) listener.finished(job);
        } catch (const Paused&) {
            if (leads) listener.finished(job);
        } catch (const Interrupted&) {
            interrupted = 1;
            if (leads) listener.interrupted(job, stop_signal());
        } catch (const Diverged& error) {
            if (leads) fail(job, error.what(), listener);
        }
        group.wait();
        group.sum(std::span(&interrupted, 1));
        if (interrupted > 0) return;
    }
}

}  // namespace tomnn::host
