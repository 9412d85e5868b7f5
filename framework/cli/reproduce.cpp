#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/experiment.hpp"
#include "report/reproduction.hpp"
#include "store/archive.hpp"
#include "store/migrate.hpp"
#include "system/python.hpp"

namespace tomnn::cli {
namespace {

namespace fs = std::filesystem;

/// An archive is unpacked once, so that the same command resumes.
fs::path original_of(const fs::path& given, const fs::path& out) {
    if (fs::is_directory(given)) return given;
    if (!fs::is_regular_file(given))
        throw InputError(given.string() +
                         " does not exist; name an archive of 'tomnn pack', or an output folder");
    const fs::path unpacked = out / ("original-" + host::checksum_of(given).substr(0, 8));
    if (!fs::exists(unpacked)) host::unpack(given, unpacked);
    return unpacked;
}

/// A Python model's sums depend on them.
int stored_threads(const fs::path& output) {
    const host::Json threads = host::read_json_or_empty(host::runs_in(output).at(0).provenance())
                                   .value("threads", host::Json());
    return threads.is_number_unsigned() ? std::clamp(threads.get<int>(), 1, 1024) : 0;
}

int reproduce(const Arguments& arguments) {
    outlive_readers();
    const fs::path given = arguments.text("ARCHIVE");
    const std::string name = fs::weakly_canonical(given).filename();
    const fs::path out = arguments.text(
        "out", fs::path("results") / (name.substr(0, name.rfind(".tar.gz")) + "_again"));
    if (fs::weakly_canonical(out) == fs::weakly_canonical(given))
        throw InputError(
            "--out is the original itself, which would be compared with itself; choose another "
            "folder");
    const fs::path original = original_of(given, out);
    require_reproducible(original);
    const host::Parallelism parallelism{jobs_of(arguments),
                                        threads_of(arguments, stored_threads(original))};
    std::vector<Experiment> experiments;
    for (const host::KeptManifest& kept : host::kept_manifests(original)) {
        const host::Manifest manifest = host::open_kept(original, kept);
        experiments.push_back(
            {manifest, host::resolve(manifest), parallelism, out, host::data_version_in(original)});
    }
    host::python_process().words_to_repeat.clear();
    host::ProcessGroup alone;
    for (const Experiment& experiment : experiments) {
        // A run that fails is missing from the table below.
        const int code = carry_out(experiment, alone, [&] {
            report::write_report(report::load_runs({out}), out, extent_for(false));
        });
        if (code > 1) return code;
    }
    const report::Agreement agreement =
        report::agreement_of(report::load_runs({original}), report::load_runs({out}));
    fmt::print("{}", render(agreement.table, "text"));
    say("Report: " + (out / "report.html").string());
    return agreement.holds ? 0 : 1;
}

}  // namespace

Command reproduce_command() {
    return {"reproduce",
            "Run an archive or an output folder again, with its code, and say which numbers agree",
            {{"ARCHIVE", "", "", Count::required},
             {"out", "DIR", "the output folder (default: results/<its name>_again)"},
             jobs_flag,
             {"threads", "N", "threads of each run (default: as many as the original had)"}},
            reproduce};
}

}  // namespace tomnn::cli
