#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "report/summary.hpp"
#include "report/table.hpp"
#include "store/status.hpp"

namespace tomnn::cli {
namespace {

template <class Number>
host::Json or_null(const std::optional<Number>& number) {
    return number ? host::Json(*number) : host::Json();
}

int status(const Arguments& arguments) {
    const std::filesystem::path folder = arguments.text("DIR");
    const bool one_run = exists(host::RunFolder{folder}.identity());
    const bool in_use =
        host::FolderLock::is_held(one_run ? host::RunFolder{folder}.output() : folder);
    host::Json runs = host::Json::array();
    report::Table table{{"run", "state", "step", "validation", "time left"}, 2};
    std::map<std::string, int> counts;
    std::string errors;
    auto folders =
        one_run ? std::vector{host::RunFolder{canonical(folder)}} : host::runs_in(folder);
    // Until [tune] has chosen, its trials are all that there is.
    if (folders.empty() && exists(host::index_file(host::tuning_folder(folder))))
        folders = host::runs_in(host::tuning_folder(folder));
    for (const host::RunFolder& run : folders) {
        const auto [state, step, steps, seconds_left, validation, error] = status_of(run);
        ++counts[state];
        runs.push_back({{"name", run.name()},
                        {"state", state},
                        {"step", step},
                        {"steps", or_null(steps)},
                        {"seconds_left", or_null(seconds_left)},
                        {"validation_accuracy", or_null(validation)},
                        {"error", error.empty() ? host::Json() : host::Json(error)}});
        table.rows.push_back(
            {run.name(), state, fmt::format("{}/{}", step, steps ? std::to_string(*steps) : "?"),
             validation ? fmt::format("{:.1f}", 100 * *validation) : "-",
             seconds_left && state == "running" ? report::duration(*seconds_left) : "-"});
        if (!error.empty()) errors += fmt::format("\n{}: {}", run.name(), report::printable(error));
    }
    if (arguments.has("json")) {
        fmt::print("{}\n", host::dump({{"in_use", in_use}, {"runs", runs}}, 2));
        return 0;
    }
    table.note =
        fmt::format("{} finished, {} running, {} queued, {} failed.{}{}", counts["finished"],
                    counts["running"], counts["queued"], counts["failed"],
                    !in_use && counts["queued"] > 0
                        ? " Nothing is working on this folder; the command that made it resumes."
                        : "",
                    errors);
    fmt::print("{}", render(table, "text"));
    return 0;
}

}  // namespace

Command status_command() {
    return {"status",
            "Show how far each run of an output folder has come",
            {{"DIR", "", "", Count::required}, {"json", "", "print JSON"}},
            status};
}

}  // namespace tomnn::cli
