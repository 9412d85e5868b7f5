#include "report/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tomnn::report {
namespace {

const Measure chance{"chance"};
const Measure best_shortcut{"best_shortcut"};

std::string percent(const Estimate* estimate) {
    return estimate != nullptr ? fmt::format("{:.1f}", 100 * estimate->value) : "-";
}
std::string percent(const std::optional<Estimate>& estimate) {
    return percent(estimate ? &*estimate : nullptr);
}

std::string with_margin(const std::optional<Estimate>& estimate, bool in_percent) {
    if (!estimate) return "-";
    const double scale = in_percent ? 100 : 1;
    const int digits = in_percent ? 1 : 3;
    const double margin =
        std::max(estimate->high - estimate->value, estimate->value - estimate->low);
    const std::string value = fmt::format("{:.{}f}", scale * estimate->value, digits);
    return std::isnan(margin) ? value : fmt::format("{} ±{:.{}f}", value, scale * margin, digits);
}

std::string best_rule(const Run& run, const std::string& split) {
    const Estimate* best = run.find(split, best_shortcut);
    for (const Row& row : run.rows) {
        if (best != nullptr && row.split == split && row.metric == "rule_accuracy" &&
            row.estimate.value == best->value) {
            return fmt::format("{} {}", row.slice.substr(row.slice.find('=') + 1), percent(best));
        }
    }
    return percent(best);
}

template <class Item>
void add_once(std::vector<Item>& items, const Item& item) {
    if (std::ranges::find(items, item) == items.end()) items.push_back(item);
}

}  // namespace

std::string with_suffix(double number) {
    constexpr std::string_view suffixes = "KMGTPEZY";
    std::size_t steps = 0;
    for (; number >= 999.5 && steps < suffixes.size(); ++steps) number /= 1000;
    return fmt::format("{:.3g}{}", number, steps > 0 ? suffixes.substr(steps - 1, 1) : "");
}

std::string exact(double number) { return std::isnan(number) ? "" : fmt::format("{}", number); }

Table run_table(const Run& run) {
    Table table{
        {"split", "questions", "accuracy", "95% interval", "any token", "chance", "best shortcut"}};
    for (const SplitRecord& split : run.splits) {
        const Estimate* accuracy = run.find(split.name, {});
        if (accuracy == nullptr) continue;
        table.rows.push_back(
            {split.name, std::to_string(accuracy->count), percent(accuracy),
             fmt::format("{:.1f} to {:.1f}", 100 * accuracy->low, 100 * accuracy->high),
             percent(run.find(split.name, {"vocabulary_accuracy"})),
             percent(run.find(split.name, chance)), best_rule(run, split.name)});
    }
    table.note = fmt::format("In percent. {} parameters, {} steps",
                             with_suffix(static_cast<double>(run.parameters)), run.steps);
    if (run.validation_accuracy) {
        table.note += fmt::format(", validation {:.1f}{}", 100 * *run.validation_accuracy,
                                  run.mastered() ? "" : ": training not mastered");
    }
    table.note +=
        table.rows.empty() ? ". The accuracy evaluator was not run: see results.csv." : ".";
    return table;
}

Table comparison_table(const std::vector<Group>& groups, const Measure& measure) {
    const bool headline = measure.metric == "accuracy" && measure.slice == "all";
    std::vector<std::string> splits = headline_splits(groups);
    std::erase_if(splits, [&](const std::string& split) {
        return std::ranges::none_of(
            groups, [&](const Group& group) { return group.estimate(split, measure).has_value(); });
    });
    Table table{{"runs", "parameters", "seeds"}};
    table.header.insert(table.header.end(), splits.begin(), splits.end());
    const bool in_percent = measure.metric != "log_loss";
    for (const Group& group : groups) {
        std::vector<std::string> scores{
            group.title(), with_suffix(static_cast<double>(group.runs[0]->parameters)),
            fmt::format("{} of {}", group.runs.size(), group.seeds_run)};
        std::vector<std::string> baselines{"  chance / best shortcut", "", ""};
        for (const std::string& split : splits) {
            scores.push_back(with_margin(group.estimate(split, measure), in_percent));
            baselines.push_back(fmt::format("{} / {}", percent(group.estimate(split, chance)),
                                            percent(group.estimate(split, best_shortcut))));
        }
        table.rows.push_back(scores);
        if (headline) table.rows.push_back(baselines);
    }
    table.note =
        fmt::format("Mean {}{}, with its 95% interval over seeds (over questions, for one seed).",
                    printable(measure.metric), in_percent ? " in percent" : "");
    if (!std::ranges::all_of(groups, &Group::mastered)) {
        table.note +=
            "\nSeeds that fell short of evaluation.mastery on validation are marked, and averaged "
            "apart.";
    }
    return table;
}

Table tidy_table(const std::vector<Group>& groups, const Measure& measure) {
    Table table{{"runs", "mastered", "seeds", "parameters", "split", "slice", "metric", "value",
                 "low", "high", "chance", "best_shortcut"}};
    const std::vector<std::string> splits = headline_splits(groups, true);
    for (const Group& group : groups) {
        for (const std::string& split : splits) {
            const std::optional<Estimate> found = group.estimate(split, measure);
            if (!found) continue;
            const auto beside = [&](const char* metric) {
                return exact(
                    group.estimate(split, {metric, "", measure.slice}).value_or(Estimate()).value);
            };
            table.rows.push_back({group.label, group.mastered ? "true" : "false",
                                  std::to_string(group.runs.size()),
                                  std::to_string(group.runs[0]->parameters), split, measure.slice,
                                  measure.metric, exact(found->value), exact(found->low),
                                  exact(found->high), beside("chance"), beside("best_shortcut")});
        }
    }
    return table;
}

Table default_table(const std::vector<Run>& runs) {
    return runs.size() == 1 ? run_table(runs[0]) : comparison_table(group_runs(runs));
}

std::vector<std::pair<std::string, Table>> evaluator_tables(const Group& group) {
    constexpr std::size_t most_rows = 200;
    const std::vector<std::string> splits = headline_splits({group});
    const std::vector<Row>& rows = group.runs[0]->rows;
    std::vector<std::string> evaluators;
    for (const Row& row : rows) add_once(evaluators, row.evaluator);
    std::erase(evaluators, Measure().evaluator);

    std::vector<std::pair<std::string, Table>> tables;
    for (const std::string& evaluator : evaluators) {
        std::vector<std::string> metrics;
        std::vector<std::pair<std::string, std::string>> places;
        for (const Row& row : rows) {
            if (row.evaluator != evaluator || std::ranges::count(splits, row.split) == 0 ||
                places.size() == most_rows) {
                continue;
            }
            add_once(metrics, row.metric);
            add_once(places, {row.split, row.slice});
        }
        Table table{{"split", "slice"}, 2};
        table.header.insert(table.header.end(), metrics.begin(), metrics.end());
        for (const auto& [split, slice] : places) {
            auto& cells = table.rows.emplace_back(std::vector{split, slice});
            for (const std::string& metric : metrics) {
                cells.push_back(
                    with_margin(group.estimate(split, {metric, evaluator, slice}), false));
            }
        }
        if (places.size() == most_rows) table.note = "The rest is in results.csv.";
        tables.emplace_back(evaluator, std::move(table));
    }
    return tables;
}

std::string results_csv(const std::vector<Run>& runs) {
    std::vector<std::string> keys;
    for (const Run& run : runs) {
        for (const std::string& key : run.swept) add_once(keys, key);
    }
    std::vector<std::string> header{"run", "seed"};
    header.insert(header.end(), keys.begin(), keys.end());
    header.insert(header.end(),
                  {"evaluator", "split", "slice", "metric", "value", "count", "low", "high"});
    std::string text = csv_line(header);
    for (const Run& run : runs) {
        std::vector<std::string> cells{run.folder.name(), run.settings.at("seed")};
        for (const std::string& key : keys) {
            cells.push_back(run.settings.contains(key) ? host::unquoted(run.settings.at(key)) : "");
        }
        std::string start = csv_line(cells);
        start.back() = ',';
        for (const Row& row : run.rows) {
            const Estimate& estimate = row.estimate;
            text += start + csv_line({row.evaluator, row.split, row.slice, row.metric,
                                      exact(estimate.value), std::to_string(estimate.count),
                                      exact(estimate.low), exact(estimate.high)});
        }
    }
    return text;
}

}  // namespace tomnn::report
