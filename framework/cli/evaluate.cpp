#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/progress.hpp"
#include "cli/terminal.hpp"
#include "engine/engine.hpp"
#include "store/assign_folders.hpp"
#include "store/stored.hpp"
#include "sweep/devices.hpp"
#include "system/limits.hpp"
#include "system/signals.hpp"

namespace tomnn::cli {
namespace {

namespace fs = std::filesystem;

/// One model to score, checked.
struct EvalJob {
    EvalJob(host::CheckpointRef given, const std::vector<std::string>& overrides)
        : saved(std::move(given)),
          spec(host::stored_spec(saved.run, overrides)),
          identity(identity_of(spec)) {
        host::Plan size;
        size.parameters = static_cast<std::int64_t>(fs::file_size(saved.file) / sizeof(float));
        device = host::choose_device(spec, size);
        identity.add_training(saved.run.read_identity(), spec.model.plugin->test_time_options,
                              saved.step);
        identity.weights = host::checksum_now(saved.file);
    }

    host::CheckpointRef saved;
    host::RunSpec spec;
    host::Identity identity;
    host::DeviceChoice device;
};

std::vector<EvalJob> jobs_of_sweep(const fs::path& folder, const Arguments& arguments) {
    std::vector<EvalJob> jobs;
    std::vector<std::string> reasons;
    for (const host::RunFolder& run : host::runs_in(folder)) {
        std::optional<host::CheckpointRef> saved;
        try {
            saved = checkpoint_ref(run.path, arguments);
        } catch (const InputError& error) {
            reasons.emplace_back(error.what());
            continue;
        }
        jobs.emplace_back(std::move(*saved), arguments.list("set"));
    }
    if (jobs.empty())
        throw InputError(reasons.empty() ? folder.string() + " has no runs" : reasons[0]);
    for (const std::string& reason : reasons) warn("a run is left out: " + reason);
    return jobs;
}

/// The hash tells apart evaluations of a data file before and after an edit.
std::string default_name(const EvalJob& first, std::vector<std::string> changes) {
    if (first.saved.step) changes.push_back(fmt::format("step={}", *first.saved.step));
    const std::string name = host::overrides_name(changes);
    return fmt::format("{}-{:04x}", name.empty() ? "again" : name,
                       host::hash_of(host::dump(first.identity.fingerprint)) >> 48);
}

int evaluate(const Arguments& arguments) {
    outlive_readers();
    const fs::path given = arguments.text("RUN");
    const bool whole = fs::exists(host::index_file(given));
    const int threads = threads_of(arguments, host::default_threads());
    const std::vector<EvalJob> jobs =
        whole ? jobs_of_sweep(given, arguments)
              : std::vector{EvalJob(checkpoint_ref(given, arguments), arguments.list("set"))};
    if (!jobs[0].device.warning.empty()) warn(jobs[0].device.warning);
    if (std::ranges::any_of(jobs, [](const EvalJob& job) { return job.device.gpu; }))
        host::engine().open_cuda_library();
    const std::vector<std::string> swept =
        whole ? host::read_index(given).swept : std::vector<std::string>();
    const fs::path out =
        arguments.text("out", ((whole ? given : jobs[0].saved.run.path) / "evaluations" /
                               default_name(jobs[0], arguments.list("set")))
                                  .string());

    std::optional<host::OutputFolder> folder;
    std::vector<fs::path> scored;
    ProgressBoard board;  // which says each warning once
    int code = 0;
    host::catch_stop_signals();
    for (const EvalJob& job : jobs) {
        const auto assign_folder_now = [&] {
            if (!folder) folder.emplace(out, host::Purpose::evaluation);
            return host::assign_folders(*folder, {swept, {job.spec}}, {job.identity}, say)[0];
        };
        const std::string name = job.saved.run.name();
        try {
            scored.push_back(host::engine()
                                 .evaluate_run(job.saved, job.spec, assign_folder_now,
                                               {threads, job.device.gpu},
                                               whole ? board.listener_for(name)
                                                     : host::Listener{.note = say, .warn = warn})
                                 .path);
        } catch (const std::exception&) {
            if (jobs.size() == 1) throw;
            code = std::max(code, report_current_error(name + ": "));
        }
    }
    if (scored.empty()) return code;

    const host::FolderLock::Turn turn(folder->lock());
    report_on(out, scored);
    return code;
}

}  // namespace

Command evaluate_command() {
    return {"evaluate",
            "Score a trained run, or a whole sweep, on other orders, evaluators or task settings",
            {run_operand,
             step_flag,
             set_flag,
             {"out", "DIR", "the output folder (default: one in RUN/evaluations)"},
             {"threads", "N", "how many threads to use (default: all cores)"}},
            evaluate};
}

}  // namespace tomnn::cli
