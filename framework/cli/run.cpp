#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include <future>
#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "run/session.hpp"
#include "store/migrate.hpp"
#include "system/python.hpp"
#include "tomnn/text.hpp"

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

void read_part(const std::string& text, host::Parallelism& parallelism) {
    const auto read = [](std::string_view digits, std::size_t& number) {
        const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
        return error == std::errc() && end == digits.end();
    };
    const std::vector<std::string_view> numbers = split_text(text, '/');
    if (numbers.size() == 2 && read(numbers[0], parallelism.part) &&
        read(numbers[1], parallelism.parts) && parallelism.part < parallelism.parts) {
        return;
    }
    throw InputError(
        fmt::format("--part {}: write I/N, with I from 0 to N - 1, as in --part 0/4", text));
}

host::Parallelism parallelism_of(const Arguments& arguments, std::size_t runs, int ranks) {
    const std::string mode = arguments.choice("mpi", {"auto", "data", "runs"});
    host::Parallelism parallelism{static_cast<int>(arguments.integer("jobs", 1, 1, 4096)),
                                  static_cast<int>(arguments.integer("threads", 0, 1, 1024)),
                                  ranks > 1 && (mode == "data" || (mode == "auto" && runs == 1))};
    if (parallelism.data_parallel && parallelism.jobs > 1) {
        throw InputError(
            "--jobs: ranks that train one model together cannot also run several; add --mpi runs");
    }
    if (arguments.has("part")) read_part(arguments.text("part"), parallelism);
    return parallelism;
}

host::SweepListener narrator(ProgressBoard& board, std::size_t jobs) {
    return {[&board](const host::Job& job) { return board.listener_for(job.folder.name()); },
            [&board, jobs, done = 0](const host::Job& job) mutable {
                board.remove(job.folder.name());
                say(fmt::format("{}: finished ({} of {})", job.folder.name(), ++done, jobs));
            },
            [&board](const host::Job& job, const std::string& error) {
                board.remove(job.folder.name());
                print_error(fmt::format("{}: {}", job.folder.name(), error));
            },
            [&board](const host::Job& job, int /*signal*/) {
                board.remove(job.folder.name());
                say(fmt::format("{}: interrupted {}", job.folder.name(),
                                job.folder.holds_work() ? "and saved" : "before its first step"));
            }};
}

/// Returns the exit code.
int write_report(const host::Session& session, const host::Outcome& outcome, const fs::path& out) {
    if (!outcome.whole_command || outcome.unfinished == 0) {
        const std::size_t pending = session.write_report([&] { report_on(out); });
        if (pending > 0) {
            say(fmt::format(
                "Other parts have {} runs to go. The last to finish writes the report in {}.",
                pending, out.string()));
        }
        if (!outcome.failed.empty()) {
            print_error(fmt::format("{} of {} runs failed: {}", outcome.failed.size(), outcome.runs,
                                    fmt::join(outcome.failed, ", ")));
            return 1;
        }
    }
    if (outcome.unfinished == 0) return 0;
    say(fmt::format("Interrupted, with {} of {} runs to go. The same command resumes.",
                    outcome.unfinished, outcome.runs));
    return 128 + outcome.signal;
}

/// Runs `step` on every rank. If it fails on any, the first of them prints why, and all get its
/// exit code.
template <class Step>
int agreed(host::ProcessGroup& group, const Step& step) {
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
        if (std::ranges::find(failed, 1) - failed.begin() == group.rank()) {
            std::rethrow_exception(error);
        }
    } catch (...) {
        code = report_current_error();
    }
    group.sum(std::span(&code, 1));
    return static_cast<int>(code);
}

int run(const Arguments& arguments) {
    outlive_readers();
    // It comes before MPI, since a Python part starts the command again.
    auto resolved =
        std::async(std::launch::deferred, [&] { return host::resolve(manifest_of(arguments)); });
    resolved.wait();
    host::python_process().words_to_repeat.clear();
    const auto group = host::join_process_group();
    fs::path out;
    std::unique_ptr<host::Session> session;
    const auto prepare = [&] {
        host::Sweep sweep = resolved.get();
        const host::Parallelism parallelism =
            parallelism_of(arguments, sweep.runs.size(), group->size());
        out = output_path(arguments, sweep.runs[0]);
        // All runs of a folder have the same data, so that they can be compared.
        const std::int64_t data_version = host::data_version_in(out);
        for (host::RunSpec& spec : sweep.runs) spec.behaviour = host::behaviour_of(data_version);
        session = std::make_unique<host::Session>(std::move(sweep), parallelism, *group, warn);
    };
    if (const int code = agreed(*group, prepare)) return code;
    if (const int code = agreed(*group, [&] { session->lock_output(out, say, warn); })) return code;
    try {
        ProgressBoard board;
        const host::Outcome outcome =
            session->execute([&](std::size_t jobs) { return narrator(board, jobs); }, say);
        return group->rank() == 0 ? write_report(*session, outcome, out) : 0;
    } catch (...) {
        const int code = report_current_error();
        group->abort(code);  // the others may be waiting for this rank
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
         {"jobs", "N", "how many runs to train at once (default: 1)"},
         {"threads", "N", "threads of each run (default: the cores divided by the jobs)"},
         {"part", "I/N",
          "do every Nth run, from the Ith, counting from 0; all parts share the folder"},
         {"mpi", "MODE",
          "under mpirun: 'data' trains each run on all ranks, 'runs' divides the runs among the "
          "ranks, and 'auto' takes 'data' if there is one run"}},
        run};
}

}  // namespace tomnn::cli
