#include "cli/terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <system_error>

#include "report/page.hpp"
#include "report/summary.hpp"
#include "system/plugin_call.hpp"
#include "system/signals.hpp"

namespace tomnn::cli {
namespace {

bool interactive() {
    return isatty(STDERR_FILENO) != 0 && host::environment_variable("TERM") != "dumb";
}

/// A closed or full stderr must not end a run.
void put(const std::string& text) { std::fputs(text.c_str(), stderr); }

void say_marked(std::string_view mark, int colour, const std::string& message) {
    const bool coloured = interactive() && host::environment_variable("NO_COLOR").empty();
    put(coloured ? fmt::format("\x1b[1;{}m{}:\x1b[0m ", colour, mark) : fmt::format("{}: ", mark));
    say(message);
}

std::string figures_of(const host::Progress& progress) {
    const std::string validation =
        progress.validation_accuracy < 0
            ? ""
            : fmt::format("  valid {:.1f}%", 100 * progress.validation_accuracy);
    return fmt::format("{}/{}  loss {:.3f}{}  {} q/s  {} left", progress.step, progress.steps,
                       progress.loss, validation,
                       report::with_suffix(progress.questions_per_second),
                       duration(progress.seconds_left));
}

}  // namespace

std::string duration(double seconds) {
    const auto whole = std::lround(seconds);
    if (whole >= 3600) return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
    return whole >= 60 ? fmt::format("{}m{:02}s", whole / 60, whole % 60)
                       : fmt::format("{}s", whole);
}

void say(const std::string& line) {
    std::string plain = line;  // it may quote the user's files
    std::ranges::replace_if(
        plain, [](char byte) { return byte >= 0 && byte < ' ' && byte != '\n'; }, ' ');
    put(plain + "\n");
}

void warn(const std::string& message) { say_marked("warning", 33, message); }
void print_error(const std::string& message) { say_marked("error", 31, message); }

int report_current_error(const std::string& prefix) {
    try {
        throw;
    } catch (const InputError& error) {
        print_error(prefix + error.what());
        return 2;
    } catch (const host::Interrupted&) {
        say("Interrupted.");
        return 128 + host::stop_signal();
    } catch (...) {
        print_error(prefix + host::current_message());
        return 1;
    }
}

void outlive_readers() { std::signal(SIGPIPE, SIG_IGN); }

void report_on(const std::filesystem::path& out, const std::vector<std::filesystem::path>& shown) {
    const std::vector<report::Run> runs = report::load_runs({out});
    report::write_report(runs, out);
    const std::string text =
        shown.empty() ? summary_text(runs) : summary_text(report::load_runs(shown));
    const bool written = std::fputs(text.c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
    if (!written && errno != EPIPE && errno != EIO)  // EIO is a terminal that was closed
        throw std::system_error(errno, std::generic_category(), "cannot write the output");
    say("Report: " + (out / "report.html").string());
}

host::Listener ProgressBoard::listener_for(const std::string& run) {
    return {[this, run](const host::Progress& progress) { update(run, progress); },
            [this, run](const std::string& text) {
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
    bars_.erase(run);
    erase();
}

void ProgressBoard::erase() {
    if (lines_drawn_ > 0) put(fmt::format("\r\x1b[{}A\x1b[J", lines_drawn_));
    lines_drawn_ = 0;
}

void ProgressBoard::update(const std::string& run, const host::Progress& progress) {
    Bar& bar = bars_[run];
    bar.progress = progress;
    if (!interactive()) {
        const auto now = std::chrono::steady_clock::now();
        if (progress.step < progress.steps && now - bar.last_line < std::chrono::seconds(5)) return;
        bar.last_line = now;
        return say(fmt::format("{}: step {}", run, figures_of(progress)));
    }
    winsize window{};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_col == 0) {
        window = {24, 80, 0, 0};
    }
    erase();
    for (const auto& [name, shown] : bars_) {
        if (lines_drawn_ + 2 > window.ws_row) break;
        constexpr std::int64_t cells = 12;
        const std::int64_t filled =
            cells * shown.progress.step / std::max<std::int64_t>(1, shown.progress.steps);
        const std::string line = fmt::format("[{:<{}}] {}  {}", std::string(filled, '='), cells,
                                             figures_of(shown.progress), name);
        put(line.substr(0, window.ws_col - 1) + "\n");
        ++lines_drawn_;
    }
}

}  // namespace tomnn::cli
