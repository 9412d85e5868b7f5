#include "run/sweep.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <csignal>
#include <cstring>
#include <memory>

#include "run/run.hpp"
#include "system/blame.hpp"
#include "system/process.hpp"
#include "train/diverged.hpp"

namespace tomnn::host {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, step, steps, loss, validation_accuracy,
                                   questions_per_second, seconds_left)

namespace {

void fail(const Job& job, const std::string& error, const SweepListener& listener) {
    std::string message = error;
    try {
        write_file(job.folder.failure(), error + "\n");
    } catch (const std::runtime_error&) {
        message += " (and error.txt could not be written)";
    }
    listener.failed(job, message);
}

int work(const Job& job, Resources resources, const Child::Send& send) {
    const auto tell = [&](const char* kind, const Json& content) {
        send(dump(Json::array({kind, content})));
    };
    const Listener relay{
        [&](const Progress& progress) { tell("progress", nlohmann::json(progress)); },
        [&](const std::string& text) { tell("note", text); },
        [&](const std::string& text) { tell("warning", text); }};
    try {
        Collective alone;
        complete_run(*job.spec, job.folder, resources, alone, relay);
        return 0;
    } catch (const Interrupted&) {
        return 128 + stop_signal();
    } catch (...) {
        tell("error", current_message());
        return 1;
    }
}

class Worker {
  public:
    Worker(const Job& job, Resources resources, const SweepListener& sweep)
        : job_(job),
          listener_(sweep.started(job)),
          child_([&](const Child::Send& send) { return work(job, resources, send); }) {}

    Child& child() { return child_; }

    /// Takes what the child has sent. False once it has ended, and that has been told.
    bool attend(const SweepListener& sweep) {
        if (child_.receive([&](const std::string& line) { hear(line); })) return true;
        const int status = child_.status();
        if (job_.folder.finished()) {
            sweep.finished(job_);
        } else if (std::ranges::count(stop_signals, status - 128) > 0) {
            sweep.interrupted(job_, status - 128);
        } else if (!error_.empty()) {
            fail(job_, error_, sweep);
        } else if (status < 0) {
            fail(job_,
                 fmt::format("its process was ended by signal {} ({}){}", -status,
                             strsignal(-status),
                             status == -SIGKILL ? ", perhaps for lack of memory" : ""),
                 sweep);
        } else {
            fail(job_,
                 fmt::format("its process exited with code {} before the run was done", status),
                 sweep);
        }
        return false;
    }

  private:
    void hear(const std::string& line) {
        const auto message = nlohmann::json::parse(line, nullptr, false);
        if (!message.is_array()) {
            error_ += line.starts_with('!') ? line.substr(1) : line;
        } else if (message[0] == "progress") {
            listener_.progress(message[1].get<Progress>());
        } else if (message[0] == "error") {
            error_ = message[1];
        } else {
            (message[0] == "note" ? listener_.note : listener_.warn)(message[1]);
        }
    }

    const Job& job_;
    Listener listener_;
    Child child_;
    std::string error_;
};

}  // namespace

void run_apart(const std::vector<Job>& jobs, Workers workers, const SweepListener& listener) {
    std::vector<std::unique_ptr<Worker>> slots(workers.count);
    for (auto next = jobs.begin();;) {
        std::vector<pollfd> watched;
        for (int slot = 0; slot < workers.count; ++slot) {
            if (!slots[slot] && next != jobs.end() && stop_signal() == 0) {
                slots[slot] = std::make_unique<Worker>(
                    *next++, Resources{workers.threads, workers.first_slot + slot}, listener);
            }
            if (slots[slot] && stop_signal() != 0) {
                slots[slot]->child().signal(stop_signal());
            }
            watched.push_back({slots[slot] ? slots[slot]->child().descriptor() : -1, POLLIN, 0});
        }
        if (std::ranges::count(slots, nullptr, &std::unique_ptr<Worker>::get) == workers.count) {
            return;
        }
        poll(watched.data(), watched.size(), 200);
        for (int slot = 0; slot < workers.count; ++slot) {
            if (watched[slot].revents != 0 && !slots[slot]->attend(listener)) slots[slot].reset();
        }
    }
}

void run_together(const std::vector<Job>& jobs, int threads, Collective& ranks,
                  const SweepListener& listener) {
    const bool leads = ranks.rank() == 0;
    for (const Job& job : jobs) {
        double interrupted = 0;
        try {
            complete_run(*job.spec, job.folder, {threads, ranks.local_rank()}, ranks,
                         leads ? listener.started(job) : Listener());
            if (leads) listener.finished(job);
        } catch (const Interrupted&) {
            interrupted = 1;
            if (leads) listener.interrupted(job, stop_signal());
        } catch (const Diverged& error) {
            if (leads) fail(job, error.what(), listener);
        }
        ranks.wait();
        ranks.sum(std::span(&interrupted, 1));
        if (interrupted > 0) return;
    }
}

}  // namespace tomnn::host
