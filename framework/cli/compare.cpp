#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "report/comparison_tables.hpp"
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

void warn_of_runs_left_out(const std::vector<report::Run>& runs) {
    std::vector<std::string> waiting;
    for (const report::Run& run : runs) {
        if (run.finished) continue;
        if (run.failure.empty())
            waiting.push_back(run.folder.path.string());
        else
            warn(run.folder.path.string() + " is left out: it failed");
    }
    if (waiting.size() == 1) warn(waiting[0] + " is left out: it has not finished");
    if (waiting.size() > 1) {
        warn(fmt::format("{} runs are left out, since they have not finished; the first is {}",
                         waiting.size(), waiting[0]));
    }
}

report::Table paired(std::vector<report::Group> groups, const report::Measure& measure, bool tidy) {
    if (groups.size() == 1 && groups[0].runs.size() == 2) {  // two seeds of one setting
        groups.push_back(groups[0]);
        groups[0].runs.pop_back();
        groups[1].runs.erase(groups[1].runs.begin());
        return paired_table({{"", groups, headline_splits(groups), {}}}, measure, tidy);
    }
    return paired_table(tasks_or_all(groups), measure, tidy);
}

report::Table only_paired(const std::vector<report::Group>& groups, const report::Measure& measure,
                          bool tidy) {
    if (!report::can_pair(measure)) {
        throw InputError(
            "--paired compares single questions, so it takes --metric accuracy or "
            "vocabulary_accuracy, and --slice all or a tag's; leave out --paired for others");
    }
    report::Table table = paired(groups, measure, tidy);
    if (!table.rows.empty()) return table;
    throw InputError(
        "--paired: no two of these runs answered the same questions; they need the same task "
        "settings and seed");
}

/// The one that the flags ask for, or empty.
std::string table_asked_for(const Arguments& arguments) {
    std::string table = arguments.has("baseline") ? "differences" : "";
    if (arguments.has("table"))
        table = arguments.choice("table",
                                 {"scores", "runs", "ranking", "budgets", "differences", "tuning"});
    if (arguments.has("paired") && !table.empty())
        throw InputError(
            "--paired is a table of its own, against the first setting; leave out --baseline and "
            "--table");
    if (arguments.has("baseline") && table != "differences")
        throw InputError("--baseline is for the table of differences; leave out --table");
    if ((arguments.has("metric") || arguments.has("slice")) && !table.empty() &&
        table != "scores" && table != "runs" && table != "differences")
        throw InputError(
            "--metric and --slice are for the tables of scores, runs and differences; leave them "
            "out");
    return table;
}

std::vector<report::Table> tables_for(const Arguments& arguments,
                                      const std::vector<report::Run>& runs,
                                      const report::Measure& measure, const std::string& format) {
    const std::vector<report::Group> groups = group_runs(runs);
    const bool tidy = format == "csv";
    const std::string table = table_asked_for(arguments);
    if (arguments.has("paired")) return {only_paired(groups, measure, tidy)};
    if (table == "runs") return {runs_table(groups, measure, tidy)};
    if (table == "budgets")
        return {budget_table(tasks_or_all(groups, /*mixtures_apart=*/false), tidy)};
    if (table == "ranking") return ranking_tables(rankings_of(tasks_of(groups)), tidy);
    if (table == "tuning" || table == "differences") {
        const report::Table made =
            table == "tuning"
                ? report::tuning_table(outputs_of(runs), tidy)
                : difference_table(tasks_or_all(groups), arguments.text("baseline"), measure, tidy);
        if (!made.rows.empty()) return {made};
        throw InputError(
            table == "tuning"
                ? "--table tuning: these runs had no [tune]"
                : "there is no difference to give: no two settings here were scored on one split");
    }
    if (tidy) return {tidy_table(groups, measure)};
    if (format == "latex") return {paper_table(groups, measure)};
    std::vector<report::Table> tables = score_tables(groups, measure);
    if (!table.empty()) return tables;
    const bool one_seed = runs.size() == groups.size() || runs.size() == 2;
    const report::Tasks tasks = tasks_of(groups);
    if (is_comparison(tasks))
        tables.push_back(budget_table(tasks_of(groups, /*mixtures_apart=*/false), tidy));
    if (one_seed && runs.size() == 2 && !arguments.has("metric") && report::can_pair(measure)) {
        tables.push_back(paired(groups, measure, tidy));
    } else if (!one_seed && (is_comparison(tasks) || groups.size() == 2)) {
        tables.push_back(difference_table(tasks_or_all(groups), "", measure, tidy));
    }
    std::erase_if(tables, [](const report::Table& one) { return one.rows.empty(); });
    return tables;
}

int compare(const Arguments& arguments) {
    const std::string format = arguments.choice("format", {"text", "markdown", "csv", "latex"});
    const report::Measure measure{arguments.text("metric", "accuracy"),
                                  arguments.has("metric") ? "" : "accuracy",
                                  arguments.text("slice")};
    const std::vector<std::string> paths = arguments.list("DIR");
    std::vector<report::Run> runs = report::load_runs({paths.begin(), paths.end()});
    warn_of_runs_left_out(runs);
    check_measured(runs, measure);
    if (arguments.has("best")) {
        const std::string key = arguments.text("best");
        runs = best_on_validation(runs, key);
        if (host::is_task_key(key))
            warn(fmt::format(
                "--best {}: each value of a task's key may have other validation questions", key));
    }
    std::vector<std::string> printed;
    for (const report::Table& table : tables_for(arguments, runs, measure, format)) {
        printed.push_back(render(table, format));
        // A CSV file has no place for a note, and nothing may go without a word.
        for (const std::string_view line : split_text(table.note, '\n')) {
            if (format == "csv" && line.starts_with("Left out: ")) warn(std::string(line));
        }
    }
    fmt::print("{}", fmt::join(printed, "\n"));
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
         {"baseline", "VARIANT",
          "print only each other variant's difference from it, over seeds, with a p value"},
         {"table", "NAME",
          "print only this: scores, runs, ranking, budgets, differences or tuning"},
         {"best", "KEY",
          "of the settings that differ in KEY, keep the one that is best on validation"},
         {"paired", "",
          "print only each setting's differences from the first, on the same questions"}},
        compare};
}

}  // namespace tomnn::cli
