#include "cli/experiment.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/progress.hpp"
#include "engine/engine.hpp"
#include "report/card.hpp"
#include "store/kept_manifests.hpp"
#include "store/migrate.hpp"
#include "sweep/tuner.hpp"
#include "system/worker.hpp"

namespace tomnn::cli {
namespace {

namespace fs = std::filesystem;

/// Thrown on every rank, once the cause has been printed.
struct Refused {
    int code;
};

void verify(const host::RunFolder& run, const host::RunSpec& spec) {
    host::engine().require_same_behaviour(run, spec);
}

/// Writes the page again now and then, for a browser that follows the sweep.
class LivePage {
  public:
    explicit LivePage(fs::path out) : out_(std::move(out)) {}

    void refresh() {
        const Clock::time_point start = Clock::now();
        if (start < due_) return;
        try {
            report::write_report(report::load_runs({out_}), out_, report::Extent::page);
        } catch (const std::exception& error) {
            warn(fmt::format("report.html does not follow this sweep: {}", error.what()));
            due_ = Clock::time_point::max();
            return;
        }
        // It takes at most a fiftieth of one core.
        due_ = Clock::now() + std::max<Clock::duration>(pause, 50 * (Clock::now() - start));
    }

  private:
    using Clock = std::chrono::steady_clock;
    static constexpr std::chrono::seconds pause{10};

    fs::path out_;
    Clock::time_point due_ = Clock::now() + pause;
};

class Runner {
  public:
    Runner(const Experiment& experiment, host::ProcessGroup& group)
        : experiment_(experiment),
          out_(experiment.out),
          group_(group),
          parallelism_(experiment.parallelism),
          page_(out_) {
        if (group.rank() == 0) board_.meanwhile = [this] { page_.refresh(); };
    }

    int run(const std::function<void()>& report) {
        host::Sweep sweep = experiment_.whole;
        std::optional<report::Card> card;
        together([&] {
            if (const auto options = host::card_options(experiment_.manifest))
                card = report::stored_baselines(*options);
        });
        std::optional<host::Tuner> tuner;
        if (!sweep.tuned.empty()) {
            together([&] { tuner.emplace(experiment_.manifest, sweep, parallelism_, out_); });
            // The tuner has taken this part's settings, and all of their runs are its own.
            parallelism_.part = 0;
            parallelism_.parts = std::min<std::size_t>(parallelism_.parts, 1);
            if (const int signal = search(*tuner)) {
                say("Interrupted while tuning. The same command resumes.");
                return 128 + signal;
            }
            together([&] { sweep = tuner->chosen(); });
        }
        const std::unique_ptr<host::Session> session = check(std::move(sweep), host::Aim::results);
        together([&] {
            session->lock_output(out_, lock_, say, warn, verify);
            if (tuner) session->adopt_trials(tuner->finished_trials());
            session->in_turn([&] {
                keep_manifest_of(*session);
                if (card) report::keep_baselines(*card, out_);
            });
        });
        const host::Outcome outcome = execute(*session, 0);
        if (group_.rank() != 0) return 0;
        const int code = conclude(*session, outcome, report);
        const std::vector<std::string> failures =
            tuner ? tuner->failures() : std::vector<std::string>();
        std::ranges::for_each(failures, print_error);
        return code == 0 && !failures.empty() ? 1 : code;
    }

  private:
    void together(const std::function<void()>& step) {
        if (const int code = agreed(group_, step)) throw Refused{code};
    }

    void warn_once(const std::string& warning) {
        if (warned_.insert(warning).second) warn(warning);
    }

    std::unique_ptr<host::Session> check(host::Sweep sweep, host::Aim aim) {
        for (host::RunSpec& spec : sweep.runs)
            spec.behaviour = host::behaviour_of(experiment_.data_version);
        std::unique_ptr<host::Session> session;
        together([&] {
            session = std::make_unique<host::Session>(
                std::move(sweep), parallelism_, group_,
                [&](const std::string& text) { warn_once(text); }, aim);
        });
        return session;
    }

    /// Refuses a folder that the chosen runs could not join, before any time goes on trials.
    void claim() {
        if (group_.rank() != 0 || lock_) return;
        claim_for(experiment_.whole,
                  lock_.emplace(out_, host::Purpose::training, parallelism_.parts > 0));
    }

    /// Returns the signal that stopped it, or 0.
    int search(host::Tuner& tuner) {
        while (true) {
            std::optional<host::Tuner::Round> round;
            together([&] { round = tuner.next_round(); });
            if (!round) return 0;
            const std::unique_ptr<host::Session> session =
                check(std::move(round->sweep), round->aim);
            together([&] {
                claim();
                session->lock_output(host::tuning_folder(out_), tuning_lock_, say, warn, verify);
            });
            const host::Outcome outcome = execute(*session, tuner.work_after(*session));
            if (outcome.signal != 0) return outcome.signal;
            together([&] {
                tuner.take_results(*session);
                if (group_.rank() != 0) return;
                for (const host::SearchRecord& record : tuner.records())
                    host::save_search(out_, record);
            });
        }
    }

    void keep_manifest_of(const host::Session& session) const {
        std::vector<std::string> runs;
        runs.reserve(session.sweep().runs.size());
        for (std::size_t run = 0; run < session.sweep().runs.size(); ++run)
            runs.push_back(session.job_at(run).folder.name());
        host::keep_manifest(out_, experiment_.manifest, experiment_.whole, runs);
    }

    host::SweepListener narrator() {
        const auto name_of = [](const host::Job& job) {
            return (job.goal.is_trial ? "trial " : "") + job.folder.name();
        };
        return {
            [this](const host::Job& job) { return board_.listener_for(job.folder.name()); },
            [=, this](const host::Job& job) {
                board_.remove(job.folder.name());
                say(fmt::format("{}: {} ({})", name_of(job),
                                job.folder.finished() ? "finished" : "half-way",
                                board_.standing()));
                board_.meanwhile();
            },
            [=, this](const host::Job& job, const std::string& error) {
                board_.remove(job.folder.name());
                if (job.goal.is_trial && host::is_divergence(error))
                    return say(name_of(job) + ": diverged");
                print_error(fmt::format("{}: {}", name_of(job), error));
            },
            [=, this](const host::Job& job, int /*signal*/) {
                board_.remove(job.folder.name());
                say(fmt::format("{}: interrupted {}", name_of(job),
                                job.folder.holds_work() ? "and saved" : "before its first step"));
            }};
    }

    host::Outcome execute(host::Session& session, double work_after) {
        return session.execute(
            [&](const std::vector<host::Job>& jobs) {
                board_.expect(jobs, work_after);
                return narrator();
            },
            say);
    }

    /// Returns the exit code.
    int conclude(const host::Session& session, const host::Outcome& outcome,
                 const std::function<void()>& report) const {
        if (!outcome.whole_command || outcome.unfinished == 0) {
            if (const std::size_t pending = session.write_report(report); pending > 0) {
                say(fmt::format(
                    "Other parts have {} runs to go. The last to finish writes the report in {}.",
                    pending, out_.string()));
            }
            if (!outcome.failed.empty()) {
                print_error(fmt::format("{} of {} runs failed: {}", outcome.failed.size(),
                                        outcome.runs, fmt::join(outcome.failed, ", ")));
                return 1;
            }
        }
        if (outcome.unfinished == 0) return 0;
        say(fmt::format("Interrupted, with {} of {} runs to go. The same command resumes.",
                        outcome.unfinished, outcome.runs));
        return 128 + outcome.signal;
    }

    const Experiment& experiment_;
    const fs::path& out_;
    host::ProcessGroup& group_;
    host::Parallelism parallelism_;
    std::optional<host::OutputFolder> lock_, tuning_lock_;  // kept through all rounds
    LivePage page_;
    ProgressBoard board_;
    std::set<std::string> warned_;
};

}  // namespace

void claim_for(const host::Sweep& sweep, const host::OutputFolder& folder) {
    const host::FolderLock::Turn turn(folder.lock());
    std::vector<host::Identity> identities;
    std::ranges::transform(sweep.runs, std::back_inserter(identities), host::identity_of);
    host::check_folder(folder, sweep, identities);
    host::assign_folders(folder, {}, {}, say);
}

std::string checksum_of(const host::Sweep& sweep) {
    std::vector<host::Description> runs;
    runs.reserve(sweep.runs.size());
    for (const host::RunSpec& spec : sweep.runs)
        runs.push_back(host::identity_of(spec).fingerprint);
    std::string all = fmt::format("{}", runs);
    for (const host::Setting& setting : sweep.settings) {
        for (const auto& [key, values] : setting.grid) {
            for (const host::Entry& value : values)
                all += key + to_toml(value.value.value_or(false));
        }
    }
    return fmt::format("{:016x}", host::hash_of(all));
}

int agreed(host::ProcessGroup& group, const std::function<void()>& step) {
    std::exception_ptr error;
    std::vector<double> failed(group.size());
    try {
        step();
    } catch (...) {
        error = std::current_exception();
        failed[group.rank()] = 1;
    }
    group.sum(std::span(failed));
    double code = 0;
    try {
        if (std::ranges::find(failed, 1) - failed.begin() == group.rank())
            std::rethrow_exception(error);
    } catch (...) {
        code = report_current_error();
    }
    group.sum(std::span(&code, 1));
    return static_cast<int>(code);
}

int carry_out(const Experiment& experiment, host::ProcessGroup& group,
              const std::function<void()>& report) {
    try {
        const int code = Runner(experiment, group).run(report);
        host::dismiss_idle_workers();
        return code;
    } catch (const Refused& refused) {
        return refused.code;
    } catch (...) {
        const int code = report_current_error();
        group.abort(code);  // the others may be waiting for this rank
        return code;
    }
}

}  // namespace tomnn::cli
