#include <fmt/format.h>
#include <fmt/ranges.h>

#include <thread>

#include "cli/command.hpp"
#include "cli/experiment.hpp"
#include "sweep/slurm.hpp"
#include "sweep/tuner.hpp"
#include "system/plugin_call.hpp"
#include "system/python.hpp"

namespace tomnn::cli {
namespace {

using namespace std::chrono_literals;

/// Into how many parts the sweep can be divided: see Session and Tuner.
std::int64_t most_parts(const host::Sweep& sweep) {
    if (!sweep.tuned.empty()) return std::ssize(sweep.settings);
    return std::ranges::count_if(sweep.runs, [](const host::RunSpec& spec) { return !spec.after; });
}

/// Bad input should not wait in a queue. This machine need not have the GPUs or the memory.
void check_before_queueing(const host::Manifest& manifest, const host::Sweep& sweep) {
    if (!std::filesystem::is_regular_file(manifest.file) ||
        manifest.file.string().starts_with("/dev/"))
        throw InputError(manifest.file.string() +
                         " is no file that the jobs can read; save it as one");
    std::vector<host::RunSpec> runs =
        sweep.tuned.empty() ? sweep.runs : host::first_trials(manifest, sweep).runs;
    for (host::RunSpec& spec : runs) spec.train.check_model = false;
    try {
        for (const host::Preflight& found : preflight(runs, host::Depth::settings)) {
            if (!found.failure.empty()) warn(found.failure);
        }
    } catch (const host::PluginError& error) {
        warn(error.what());
    }
    host::dismiss_idle_workers();
}

std::vector<std::string> command_of_jobs(const Arguments& arguments, const host::Sweep& sweep,
                                         const std::filesystem::path& out) {
    std::vector<std::string> words{"env",
                                   fmt::format("{}={}", submitted_variable, checksum_of(sweep)),
                                   host::program_file(),
                                   "run",
                                   arguments.text("MANIFEST"),
                                   "--out=" + out.string()};
    for (const char* flag : {"set", "jobs", "threads"}) {
        for (const std::string& value : arguments.list(flag))
            words.push_back(fmt::format("--{}={}", flag, value));
    }
    if (arguments.has("pdf")) words.emplace_back("--pdf");
    return words;
}

/// It asks less and less often, as a cluster's controller is shared and may be busy for minutes.
void wait_for(const host::SlurmArray& array) {
    std::map<std::string, int> told;
    int unanswered = 0;
    for (std::chrono::milliseconds waited = 0s;;) {
        const auto pause = std::clamp<std::chrono::milliseconds>(waited / 20, 500ms, 30s);
        std::this_thread::sleep_for(unanswered > 0 ? 30s : pause);
        waited += pause;
        try {
            const std::map<std::string, int> states = array.queued();
            if (states.empty()) return;
            unanswered = 0;
            if (std::exchange(told, states) == states) continue;
        } catch (const std::runtime_error& error) {
            if (++unanswered > 20) throw;
            warn(error.what());
            continue;
        }
        std::vector<std::string> counts;
        counts.reserve(told.size());
        for (const auto& [state, count] : told)
            counts.push_back(fmt::format("{} {}", count, state));
        say(fmt::format("Jobs: {}", fmt::join(counts, ", ")));
    }
}

int submit(const Arguments& arguments) {
    outlive_readers();
    jobs_of(arguments);  // refused here, and not in every job
    threads_of(arguments);
    const host::Manifest manifest = manifest_of(arguments);
    const host::Sweep sweep = host::resolve(manifest);
    host::python_process().words_to_repeat.clear();
    constexpr std::int64_t largest_array = 1000;  // that Slurm allows by default
    const std::int64_t parts =
        std::min(most_parts(sweep), arguments.integer("parts", largest_array, 1, 1000000));
    const std::filesystem::path out = output_path(arguments, sweep.runs[0]);
    const host::SlurmArray array(out);
    if (array.queued().empty()) {
        check_before_queueing(manifest, sweep);
        claim_for(sweep, host::OutputFolder(out));
        array.submit(command_of_jobs(arguments, sweep, out), parts, arguments.list("sbatch"));
        say(fmt::format("Submitted {} job{} as {}. Their logs are in {}.", parts,
                        parts == 1 ? "" : "s", array.name(), array.folder().string()));
    } else {
        claim_for(sweep, host::OutputFolder(out, host::Purpose::training, /*as_part=*/true));
        say(fmt::format("Slurm still has the jobs of {}, as {}, so nothing more is submitted.",
                        out.string(), array.name()));
    }
    if (arguments.has("no-wait")) return 0;
    say(fmt::format("Ctrl-C leaves the jobs running, and 'scancel --name {}' stops them.",
                    array.name()));
    wait_for(array);

    if (!host::runs_in(out).empty()) lock_and_report_on(out, arguments.has("pdf"));
    const std::vector<std::filesystem::path> logs = array.failures();
    if (logs.empty()) return 0;
    print_error(
        fmt::format("{} of the jobs did not finish, the first of them with the log {}. The same "
                    "command resumes",
                    logs.size(), logs[0].string()));
    return 1;
}

}  // namespace

Command submit_command() {
    return {"submit",
            "Send a manifest's runs to Slurm as an array of jobs, wait, and print the results",
            {manifest_operand,
             set_flag,
             out_flag,
             {"sbatch", "OPTION", "an option for each job, as in --sbatch=--gpus=1", Count::any},
             {"parts", "N",
              "at most so many jobs (default: one for each run, or with [tune] for each setting)"},
             {"jobs", "N", "how many runs each job trains at once (default: 1)"},
             threads_flag,
             {"no-wait", "", "return once the jobs are queued; the last of them writes the report"},
             pdf_flag},
            submit};
}

}  // namespace tomnn::cli
