#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "report/report.hpp"
#include "store/assign_folders.hpp"

namespace tomnn::cli {
namespace {

namespace fs = std::filesystem;

void write(const std::vector<fs::path>& sources, const fs::path& target, host::Purpose purpose,
           bool pdf) {
    std::vector<report::Run> runs = report::load_runs(sources);  // bad input makes no folder
    const host::OutputFolder folder(target, purpose);
    const host::FolderLock::Turn turn(folder.lock());
    if (purpose == host::Purpose::own_report)
        runs = report::load_runs(sources);  // more may have ended
    if (purpose == host::Purpose::joint_report)
        host::assign_folders(folder, {}, {}, say);  // marks it as tomnn's
    report::write_report(runs, target, extent_for(pdf));
    fmt::print("{}\n", (target / "report.html").string());
}

int rebuild(const Arguments& arguments) {
    const std::vector<std::string> paths = arguments.list("DIR");
    if (arguments.has("out")) {
        write({paths.begin(), paths.end()}, arguments.text("out"), host::Purpose::joint_report,
              arguments.has("pdf"));
        return 0;
    }
    for (const fs::path path : paths) {
        const host::RunFolder run{path};
        const fs::path folder = fs::exists(run.identity()) ? run.output() : path;
        write({folder}, folder, host::Purpose::own_report, arguments.has("pdf"));
    }
    return 0;
}

}  // namespace

Command report_command() {
    return {"report",
            "Rebuild report.html, its figures and the CSV files, even while a sweep is running",
            {{"DIR", "", "", Count::some},
             {"out", "DIR", "write one joint report there, and none in the given folders"},
             pdf_flag},
            rebuild};
}

}  // namespace tomnn::cli
