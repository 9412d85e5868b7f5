#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "model/hardware.hpp"
#include "report/page.hpp"
#include "report/summary.hpp"
#include "run/run.hpp"
#include "store/admission.hpp"
#include "store/stored.hpp"
#include "system/limits.hpp"
#include "system/signals.hpp"

namespace tomnn::cli {
namespace {

namespace fs = std::filesystem;

int evaluate(const Arguments& arguments) {
    outlive_readers();
    const host::RunFolder trained{arguments.text("RUN")};
    const host::Sweep sweep{{}, {host::stored_spec(trained, arguments.list("set"))}};
    const host::RunSpec& spec = sweep.runs[0];
    const auto threads =
        static_cast<int>(arguments.integer("threads", host::default_threads(), 1, 1024));
    trained.require_weights();
    host::gpus_for(spec.train);
    if (const auto warning = host::unused_gpu_warning(spec.train)) warn(*warning);
    host::Identity identity = identity_of(spec);
    identity.add_training(trained.read_identity(), spec.model.plugin->test_time_options);
    identity.weights = host::checksum_now(trained.weights());

    // The hash tells apart evaluations of a data file before and after an edit.
    const std::string changes = host::overrides_name(arguments.list("set"));
    const std::string name = fmt::format("{}-{:04x}", changes.empty() ? "again" : changes,
                                         host::hash_of(host::dump(identity.fingerprint)) >> 48);
    const fs::path out = arguments.text("out", (trained.path / "evaluations" / name).string());
    std::optional<host::OutputFolder> folder;
    const auto admit = [&] {
        return folder.emplace(out, host::Purpose::evaluation).admit(sweep, {identity}, say)[0];
    };
    host::catch_stop_signals();
    const host::RunFolder target =
        host::evaluate_run(trained, spec, admit, {threads}, {.note = say, .warn = warn});

    report::write_report(report::load_runs({out}), out);
    print_summary(render(report::run_table(report::load_runs({target.path})[0]), "text"));
    say("Report: " + (out / "report.html").string());
    return 0;
}

}  // namespace

Command evaluate_command() {
    return {"evaluate",
            "Score a trained run on other orders, evaluators or task settings",
            {run_operand,
             set_flag,
             {"out", "DIR", "the output folder (default: one in RUN/evaluations)"},
             {"threads", "N", "default: all cores"}},
            evaluate};
}

}  // namespace tomnn::cli
