#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "report/records.hpp"
#include "report/summary.hpp"
#include "tomnn/text.hpp"

namespace tomnn::cli {
namespace {

void check_measured(const std::vector<report::Run>& runs, const report::Measure& measure) {
    std::set<std::string> metrics, slices;
    for (const report::Run& run : runs) {
        for (const report::Row& row : run.rows) {
            metrics.insert(row.metric);
            if (row.metric == measure.metric) slices.insert(row.slice);
        }
    }
    if (metrics.empty()) throw InputError("no run in these folders has finished");
    if (slices.empty()) {
        throw InputError(fmt::format("--metric {}: no run has it; there are {}", measure.metric,
                                     fmt::join(metrics, ", ")));
    }
    if (const std::string slice = measure.slice.empty() ? "all" : measure.slice;
        !slices.contains(slice)) {
        throw InputError(fmt::format("--slice {}: {} has no such slice; try --slice {}", slice,
                                     measure.metric,
                                     nearest(slice, {slices.begin(), slices.end()})));
    }
}

int compare(const Arguments& arguments) {
    const std::string format = arguments.choice("format", {"text", "markdown", "csv", "latex"});
    const report::Measure measure{arguments.text("metric", "accuracy"),
                                  arguments.has("metric") ? "" : "accuracy",
                                  arguments.text("slice")};
    const std::vector<std::string> paths = arguments.list("DIR");
    std::vector<report::Run> runs = report::load_runs({paths.begin(), paths.end()});
    for (const report::Run& run : runs) {
        if (!run.finished) {
            warn(fmt::format("{} is left out: it {}", run.folder.path.string(),
                             run.failure.empty() ? "has not finished" : "failed"));
        }
    }
    check_measured(runs, measure);
    if (arguments.has("best")) {
        const std::string key = arguments.text("best");
        runs = best_on_validation(runs, key);
        if (key.starts_with("task."))
            warn(fmt::format(
                "--best {}: each value of a task's key may have other validation questions", key));
    }
    const std::vector<report::Group> groups = group_runs(runs);
    const auto shown = [&](const report::Table& table) {
        return render(format == "latex" ? for_paper(table, groups) : table, format);
    };
    const bool tidy = format == "csv";
    if (arguments.has("paired")) {
        if (!report::can_pair(measure)) {
            throw InputError(
                "--paired compares single questions, so it takes --metric accuracy or "
                "vocabulary_accuracy, and --slice all or a tag's; leave out --paired for others");
        }
        const report::Table paired = paired_table(groups, measure, tidy);
        if (paired.rows.empty()) {
            throw InputError(
                "--paired: no two of these runs answered the same questions; they need the same "
                "task settings and seed");
        }
        fmt::print("{}", shown(paired));
        return 0;
    }
    fmt::print("{}", shown(tidy ? tidy_table(groups, measure) : comparison_table(groups, measure)));
    std::set<std::string> labels;
    for (const report::Group& group : groups) labels.insert(group.label);
    if (!tidy && !arguments.has("metric") && report::can_pair(measure) &&
        (labels.size() == 2 || runs.size() == 2)) {
        if (const report::Table paired = paired_table(groups, measure, false);
            !paired.rows.empty()) {
            fmt::print("\n{}", shown(paired));
        }
    }
    return 0;
}

}  // namespace

Command compare_command() {
    return {
        "compare",
        "Print runs side by side, grouped over seeds",
        {{"DIR", "", "", Count::some},
         {"format", "FORMAT", "text, markdown, csv or latex"},
         {"metric", "NAME", "show this metric of results.csv in place of accuracy"},
         {"slice", "NAME", "show this slice (default: all, or worst_share where a split has it)"},
         {"best", "KEY",
          "of the settings that differ in KEY, keep the one that is best on validation"},
         {"paired", "",
          "print only each setting's differences from the first, on the same questions"}},
        compare};
}

}  // namespace tomnn::cli
