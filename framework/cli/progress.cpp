#include "cli/progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>

#include "cli/terminal.hpp"
#include "report/summary.hpp"

namespace tomnn::cli {
namespace {

std::string figures_of(const host::Progress& progress) {
    const std::string validation =
        progress.validation_accuracy < 0
            ? ""
            : fmt::format("  valid {:.1f}%", 100 * progress.validation_accuracy);
    return fmt::format("{}/{}  loss {:.3f}{}  {} q/s", progress.step, progress.steps, progress.loss,
                       validation, report::with_suffix(progress.questions_per_second));
}

}  // namespace

void ProgressBoard::expect(const std::vector<host::Job>& jobs, double work_after) {
    if (jobs_ == 0) started_ = Clock::now();
    jobs_ += jobs.size();
    work_after_ = work_after;
    for (const host::Job& job : jobs) {
        const auto saved = job.folder.checkpoint_files();
        Share& share = open_[job.folder.name()] = {
            job.work, 0, saved.empty() ? 0 : *host::step_of_checkpoint(saved[0]),
            job.goal.pause_at};
        if (job.steps == 0) continue;
        // Scoring, and starting a process, count as a tenth of a run.
        const std::int64_t last = share.pause_at > 0 ? share.pause_at : job.steps;
        const auto part = [&](std::int64_t steps) {
            return job.work * static_cast<double>(steps) / static_cast<double>(job.steps);
        };
        share.work = part(std::max<std::int64_t>(0, last - share.first_step)) + job.work / 10;
        work_after_ += part(job.steps - last);
    }
}

host::Listener ProgressBoard::listener_for(const std::string& run) {
    return {[this, run](const host::Progress& progress) { update(run, progress); },
            [this, run](const std::string& text) {
                if (interactive() && jobs_ > 1) return;  // of many runs, the bar is enough
                erase();
                say(fmt::format("{}: {}", run, text));
            },
            [this, run](const std::string& text) {
                if (!warned_.insert(text).second) return;  // a sweep would repeat it for each run
                erase();
                warn(fmt::format("{}: {}", run, text));
            }};
}

void ProgressBoard::remove(const std::string& run) {
    if (const auto ended = open_.extract(run)) {
        work_ended_ += ended.mapped().work;
        ++ended_;
    }
    erase();
}

double ProgressBoard::fraction_done() const {
    double done = work_ended_, all = work_ended_ + work_after_;
    for (const auto& [run, share] : open_) {
        done += share.work * share.done;
        all += share.work;
    }
    return all > 0 ? done / all : 0;
}

std::string ProgressBoard::standing() const {
    const double done = fraction_done(),
                 spent = std::chrono::duration<double>(Clock::now() - started_).count();
    return fmt::format(
        "{} of {}{}{}", ended_, jobs_, work_after_ > 0 ? " so far" : "",
        done > 0 && done < 1
            ? fmt::format(", about {} left", report::duration(spent * (1 - done) / done))
            : "");
}

void ProgressBoard::erase() {
    if (std::exchange(drawn_, false)) put("\r\x1b[K");
}

void ProgressBoard::update(const std::string& run, const host::Progress& progress) {
    Share& share = open_[run];
    const std::int64_t last = share.pause_at > 0 ? share.pause_at : progress.steps;
    share.done =
        std::min(1.0, static_cast<double>(progress.step - share.first_step) /
                          static_cast<double>(std::max<std::int64_t>(1, last - share.first_step)));
    meanwhile();
    const std::string own_time = report::duration(progress.seconds_left) + " left";
    if (!interactive()) {
        if (progress.step < progress.steps &&
            Clock::now() - share.last_line < std::chrono::seconds(5))
            return;
        share.last_line = Clock::now();
        return say(fmt::format("{}: step {}  {}", run, figures_of(progress), own_time));
    }
    winsize window{};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_col == 0) window.ws_col = 80;
    constexpr int cells = 16;
    const std::string line =
        fmt::format("[{:<{}}] {}  {}  {}", std::string(std::lround(cells * fraction_done()), '='),
                    cells, jobs_ > 1 ? standing() : own_time, figures_of(progress), run);
    put("\r\x1b[K" + line.substr(0, window.ws_col - 1));
    drawn_ = true;
}

}  // namespace tomnn::cli
