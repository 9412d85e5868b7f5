#include "sweep/session.hpp"

#include <fmt/format.h>

#include "store/repair.hpp"
#include "store/searches.hpp"
#include "sweep/devices.hpp"
#include "sweep/memory.hpp"
#include "system/limits.hpp"
#include "system/python.hpp"
#include "system/signals.hpp"

namespace tomnn::host {

std::int64_t halfway_step(const TrainOptions& train, std::int64_t steps) {
    return train.validate_every > 0 ? steps / 2 / train.validate_every * train.validate_every : 0;
}

Session::Session(Sweep sweep, Parallelism parallelism, ProcessGroup& group, const Tell& warn,
                 Aim aim)
    : sweep_(std::move(sweep)), parallelism_(parallelism), group_(group), aim_(aim) {
    for (std::size_t count = 0; const RunSpec& spec : sweep_.runs)
        stage_chains_.push_back(spec.after ? stage_chains_[*spec.after] : count++);
    python_process().workers_threads = threads_of_each();
    // Ranks that train together have no worker between them and a crash.
    preflights_ = preflight(sweep_.runs,
                            parallelism.data_parallel != nullptr ? Depth::seeds : Depth::settings);
    on_gpu_.resize(preflights_.size());
    std::set<std::string> warnings;
    for (std::size_t run = 0; run < preflights_.size(); ++run) {
        for (const auto& [key, warning] : sweep_.runs[run].left_out) warnings.insert(warning);
        if (const auto& plan = preflights_[run].plan) {
            on_gpu_[run] = check(sweep_.runs[run], *plan,
                                 [&](const std::string& text) { warnings.insert(text); });
        }
    }
    if (leads()) std::ranges::for_each(warnings, warn);
}

bool Session::check(const RunSpec& spec, const Plan& plan, const Tell& warn) const {
    if (std::ranges::count(plan.splits, Role::train, &Split::role) == 0) {
        spec.task.settings.reject("plugin",
                                  "has no training split as it is set up; give it one, or "
                                  "score a trained run on it with 'tomnn evaluate'");
    }
    if (!spec.train.tuned.empty() &&
        std::ranges::count(plan.splits, Role::validation, &Split::role) == 0) {
        spec.task.settings.reject("plugin",
                                  "has no validation split as it is set up, and [tune] never "
                                  "chooses on tests; give it one");
    }
    const auto [gpu, warning] = choose_device(spec, plan);
    if (!warning.empty()) warn(warning);
    const int at_once =
        std::min(parallelism_.jobs * group_.local_size(),
                 parallelism_.data_parallel != nullptr ? group_.local_size() : own_runs());
    if (const auto problem =
            memory_problem(spec, plan, gpu ? gpus() : std::span<const Gpu>(), at_once,
                           parallelism_.data_parallel != nullptr ? group_.size() : 1)) {
        // A GPU fails cleanly when it is full, so there the estimate need not be trusted.
        if (!gpu) throw InputError(*problem);
        warn(*problem);
    }
    return gpu;
}

void Session::lock_output(const fs::path& out, std::optional<OutputFolder>& lock, const Tell& say,
                          const Tell& warn, const Verify& verify) {
    out_ = out;
    if (!leads()) return;
    std::vector<Identity> identities;
    std::ranges::transform(sweep_.runs, std::back_inserter(identities), identity_of);
    if (!lock) lock.emplace(out, Purpose::training, parallelism_.parts > 0);
    folder_ = &*lock;
    const OutputFolder& whole = *lock;
    const FolderLock::Turn turn(whole.lock());
    for (const RunFolder& folder : host::assign_folders(whole, sweep_, identities, say, verify)) {
        const Preflight& found = preflights_[runs_.size()];
        const bool own = is_own(runs_.size());
        if (own) whole.lock().claim(folder.name());
        if (own && folder.finished() && found.plan) {
            std::ranges::for_each(reopen_if_damaged(folder, found.plan->side_checksums), warn);
        }
        runs_.push_back({folder.name(), false, own ? found.failure : ""});
        runs_.back().finished = own && job_at(runs_.size() - 1).goal.is_reached_by(folder);
    }
}

void Session::adopt_trials(const std::map<Description, RunFolder>& by_fingerprint) const {
    if (!leads()) return;
    for (std::size_t index = 0; index < runs_.size() && !by_fingerprint.empty(); ++index) {
        const Job job = job_at(index);
        const auto trial = by_fingerprint.find(fingerprint(*job.spec));
        if (trial != by_fingerprint.end() && !job.folder.holds_work())
            adopt_trial(trial->second, job.folder);
    }
}

void Session::in_turn(const std::function<void()>& write) const {
    if (folder_ == nullptr) return;
    const FolderLock::Turn turn(folder_->lock());
    write();
}

int Session::own_runs() const {
    int count = 0;
    for (std::size_t run = 0; run < sweep_.runs.size(); ++run) count += is_own(run) ? 1 : 0;
    return count;
}

std::size_t Session::write_report(const std::function<void()>& report) const {
    if (folder_ == nullptr) return 0;
    const FolderLock::Turn turn(folder_->lock());
    std::size_t pending = 0;
    for (std::size_t index = 0; index < runs_.size(); ++index) {
        const RunFolder run = job_at(index).folder;
        pending += is_own(index) || run.finished() || fs::exists(run.failure()) ? 0 : 1;
    }
    if (pending == 0) report();
    return pending;
}

Job Session::job_at(std::size_t index) const {
    const auto folder_of = [&](std::size_t run) {
        return RunFolder{out_ / "runs" / (run < runs_.size() ? runs_[run].name : "")};
    };
    const RunSpec& spec = sweep_.runs[index];
    const std::optional<Plan>& plan = preflights_[index].plan;
    const bool pauses =
        aim_ == Aim::half_trials && std::ranges::count(sweep_.chains, index, &Chain::last_run) > 0;
    const Goal goal{aim_ != Aim::results,
                    pauses ? halfway_step(spec.train, plan ? plan->steps : 0) : 0};
    return {&spec,
            folder_of(index),
            spec.after ? std::optional(folder_of(*spec.after)) : std::nullopt,
            goal,
            plan ? plan->steps : 0,
            std::max(1.0, plan ? plan->flops : 0),
            on_gpu_[index]};
}

Outcome Session::execute(const std::function<SweepListener(const std::vector<Job>&)>& listen,
                         const Tell& say) {
    std::string shared = dump(runs_);
    group_.broadcast(shared, 0);
    Json::parse(shared).get_to(runs_);
    if (parallelism_.data_parallel != nullptr) {  // such ranks take GPUs only if all can
        std::vector<double> ranks(on_gpu_.begin(), on_gpu_.end());
        group_.sum(std::span(ranks));
        for (std::size_t run = 0; run < ranks.size(); ++run)
            on_gpu_[run] = ranks[run] == group_.size();
    }
    std::vector<Job> mine;
    std::map<std::size_t, int> turns;  // of the families that have work left
    for (std::size_t index = 0; index < runs_.size(); ++index) {
        if (!is_own(index) || runs_[index].finished || !runs_[index].failure.empty()) continue;
        const int turn = turns.emplace(stage_chains_[index], turns.size()).first->second;
        if (turn % group_.size() != group_.rank() && parallelism_.data_parallel == nullptr)
            continue;
        mine.push_back(job_at(index));
        if (const auto& before = mine.back().after)
            sweep_.runs[index].start_from(fs::absolute(before->path));
    }
    if (const auto skipped = std::ranges::count(runs_, true, &PlannedRun::finished);
        leads() && skipped > 0 && aim_ == Aim::results) {
        say(fmt::format("Skipping {} of {} runs, which are finished.", skipped, own_runs()));
    }

    const SweepListener outer = listen(mine);
    for (std::size_t index = 0; leads() && index < runs_.size(); ++index) {
        const PlannedRun& place = runs_[index];
        if (!place.finished && !place.failure.empty()) fail(job_at(index), place.failure, outer);
    }
    int workers_signal = 0;
    SweepListener listener = outer;
    listener.interrupted = [&](const Job& job, int signal) {
        workers_signal = signal;
        outer.interrupted(job, signal);
    };
    catch_stop_signals();
    work_on(mine, listener);
    group_.wait();
    return outcome(workers_signal);
}

int Session::threads_of_each() const {
    // Shared out by the jobs asked for, so that a resumed sweep has the threads that it began with.
    const int sharers = std::clamp(own_runs(), 1, parallelism_.jobs);
    return parallelism_.threads > 0 ? parallelism_.threads
                                    : default_threads(group_.local_size(), sharers);
}

void Session::work_on(const std::vector<Job>& jobs, const SweepListener& listener) const {
    const int threads = threads_of_each();
    if (parallelism_.data_parallel != nullptr)
        return run_data_parallel(jobs, threads, group_, listener, parallelism_.data_parallel);
    const int workers = std::clamp(static_cast<int>(jobs.size()), 1, parallelism_.jobs);
    run_in_workers(jobs, workers, threads, listener);
}

/// The first of the stop signals that is any rank's `own`, or 0. Every rank must call it.
int Session::signal_on_any_rank(int own) const {
    for (const int signal : stop_signals) {
        double ranks_with_it = own == signal ? 1 : 0;
        group_.sum(std::span(&ranks_with_it, 1));
        if (ranks_with_it > 0) return signal;
    }
    return 0;
}

Outcome Session::outcome(int workers_signal) const {
    const int to_command = signal_on_any_rank(stop_signal());
    const int to_worker = signal_on_any_rank(workers_signal);
    Outcome outcome{.runs = static_cast<std::size_t>(own_runs()),
                    .signal = to_command != 0 ? to_command : to_worker,
                    .whole_command = to_command != 0};
    for (std::size_t index = 0; index < runs_.size(); ++index) {
        const RunFolder folder = job_at(index).folder;
        if (!is_own(index) || job_at(index).goal.is_reached_by(folder)) continue;
        ++outcome.unfinished;
        if (outcome.signal == 0 || fs::exists(folder.failure()))
            outcome.failed.push_back(folder.name());
    }
    return outcome;
}

}  // namespace tomnn::host
