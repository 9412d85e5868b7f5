#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "engine/hardware.hpp"
#include "engine/run.hpp"
#include "host/process.hpp"
#include "host/stored.hpp"
#include "report/page.hpp"
#include "report/summary.hpp"

namespace tomnn::cli {
namespace {

namespace fs = std::filesystem;

int evaluate(const Arguments& arguments) {
    const host::RunFolder trained{arguments.text("RUN")};
    const host::Sweep sweep{{}, {host::stored_spec(trained, arguments.list("set"))}};
    const host::RunSpec& spec = sweep.runs[0];
    const auto threads =
        static_cast<int>(arguments.integer("threads", host::cores_per_rank(), 1, 1024));
    trained.require_weights();
    engine::uses_gpu(spec.train);
    host::evaluated_splits(spec, host::Data(spec));

    // The hash tells apart evaluations of a data file before and after an edit.
    const std::string changes = host::overrides_name(arguments.list("set"));
    const std::string name = fmt::format("{}-{:04x}", changes.empty() ? "again" : changes,
                                         host::hash_of(host::dump(fingerprint(spec))) >> 48);
    const fs::path out = arguments.text("out", (trained.path / "evaluations" / name).string());
    const host::OutputFolder folder(out, host::Purpose::evaluation);
    const host::RunFolder target = folder.admit(sweep)[0];
    host::catch_stop_signals();
    engine::Listener listener;
    listener.warn = warn;
    engine::evaluate_run(trained, spec, target, {threads}, listener);

    report::write_report(report::load_runs({out}), out);
    fmt::print("{}", render(report::run_table(report::load_runs({target.path})[0]), "text"));
    std::fflush(stdout);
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
