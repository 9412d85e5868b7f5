#include "cli/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <system_error>

#include "report/card.hpp"
#include "report/summary.hpp"
#include "store/output_folder.hpp"
#include "system/plugin_call.hpp"
#include "system/signals.hpp"

namespace tomnn::cli {
namespace {

void say_marked(std::string_view mark, int colour, const std::string& message) {
    const bool coloured = interactive() && host::environment_variable("NO_COLOR").empty();
    put(coloured ? fmt::format("\x1b[1;{}m{}:\x1b[0m ", colour, mark) : fmt::format("{}: ", mark));
    say(message);
}

}  // namespace

bool interactive() {
    return isatty(STDERR_FILENO) != 0 && host::environment_variable("TERM") != "dumb";
}

void put(const std::string& text) { std::fputs(text.c_str(), stderr); }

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

report::Extent extent_for(bool pdf) {
    if (pdf) return report::Extent::pdf;
    return host::environment_variable("TOMNN_NO_SVG").empty() ? report::Extent::svg
                                                              : report::Extent::tables;
}

void report_on(const std::filesystem::path& out, const std::vector<std::filesystem::path>& shown,
               bool pdf) {
    const std::vector<report::Run> runs = report::load_runs({out});
    report::write_report(runs, out, extent_for(pdf));
    const auto card = shown.empty() && report::is_suite(out)
                          ? report::card_of(report::group_runs(runs), out)
                          : std::nullopt;
    const std::string text = card            ? card_text(*card)
                             : shown.empty() ? summary_text(runs)
                                             : summary_text(report::load_runs(shown));
    const bool written = std::fputs(text.c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
    if (!written && errno != EPIPE && errno != EIO)  // EIO is a terminal that was closed
        throw std::system_error(errno, std::generic_category(), "cannot write the output");
    say("Report: " + (out / "report.html").string());
}

void lock_and_report_on(const std::filesystem::path& out, bool pdf) {
    const host::OutputFolder folder(out, host::Purpose::own_report);
    const host::FolderLock::Turn turn(folder.lock());
    report_on(out, {}, pdf);
}

}  // namespace tomnn::cli
