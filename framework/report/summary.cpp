#include "report/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "store/migrate.hpp"

namespace tomnn::report {
namespace {

const Measure chance{"chance"};
const Measure best_shortcut{"best_shortcut"};
const Measure best_rival{"best_rival"};

std::string percent(const Estimate* estimate) {
    return estimate != nullptr ? fmt::format("{:.1f}", 100 * estimate->value) : "-";
}
std::string percent(const std::optional<Estimate>& estimate) {
    return percent(estimate ? &*estimate : nullptr);
}

/// The unit of the measure, in the first run that has it.
Unit unit_in(const Group& group, const std::string& split, const Measure& measure) {
    for (const Run* run : group.runs) {
        if (const Row* row = run->row_for(split, measure)) return row->unit;
    }
    return Unit::plain;
}

std::string cell_for(const Group& group, const std::string& split, const Measure& measure,
                     bool in_percent) {
    const std::optional<Estimate> estimate = group.estimate(split, measure);
    return estimate ? with_interval(*estimate, unit_in(group, split, measure), in_percent) : "-";
}

/// With its name, where the shortcuts evaluator gave each rule's `own_metric`.
std::string best_rule(const Run& run, const std::string& split, const Measure& measure,
                      std::string_view own_metric) {
    const Row* best = run.row_for(split, measure);
    if (best == nullptr) return "-";
    for (const Row& row : run.rows) {
        if (best->slice == "all" && row.split == split && row.metric == own_metric &&
            std::abs(row.estimate.value - best->estimate.value) < 1e-9) {
            return fmt::format("{} {}", row.slice.substr(row.slice.find('=') + 1),
                               percent(&best->estimate));
        }
    }
    return percent(&best->estimate);
}

/// A line for a table's note, if any of `splits` is shown by its worst share.
std::string worst_share_note(const std::vector<const Run*>& runs,
                             const std::vector<std::string>& splits, const Measure& measure) {
    std::vector<std::string> names;
    std::ranges::copy_if(splits, std::back_inserter(names), [&](const std::string& split) {
        return std::ranges::any_of(
            runs, [&](const Run* run) { return run->slice_for(split, measure) == "worst_share"; });
    });
    if (names.empty()) return "";
    return fmt::format("\n{}: the worst of the shares against each rival, for rules too.",
                       fmt::join(names, ", "));
}

/// NaN unless every seed has it.
template <class Figure>
double mean_over(const Group& group, Figure Run::* figure) {
    double sum = 0;
    for (const Run* run : group.runs)
        sum += std::optional<double>(run->*figure).value_or(std::nan(""));
    return sum / static_cast<double>(group.runs.size());
}

/// Lines for a table's note, on the questions that are not in its numbers.
std::string left_out_note(const std::vector<const Run*>& runs) {
    std::map<std::string, std::int64_t> most;
    for (const Run* run : runs) {
        for (const host::ScoredSplit& split : run->splits) {
            for (const auto& [count, why] :
                 {std::pair{split.trained_questions, "training used them"},
                  {split.answers_outside_choices + split.questions_with_unknown_choices,
                   "their choices allow no fair score"}}) {
                if (count == 0 || !leaves_out_trained_questions(*run)) continue;
                std::int64_t& kept = most[fmt::format("of {}, since {}", split.name, why)];
                kept = std::max(kept, count);
            }
        }
    }
    std::string note;
    for (const auto& [where, count] : most)
        note += fmt::format("\nLeft out: {}{} questions {}.", runs.size() > 1 ? "up to " : "",
                            count, where);
    return note;
}

/// What the row's intervals are over, with the splits if they differ in that.
std::string sources_of(const Group& group, const std::vector<std::string>& splits,
                       const Measure& measure) {
    std::map<std::string, std::vector<std::string>> sources;
    for (const std::string& split : splits) {
        const std::optional<Estimate> estimate = group.estimate(split, measure);
        if (estimate && !std::isnan(estimate->low))
            sources[group.interval_over(split, measure)].push_back(split);
    }
    if (sources.size() < 2) return sources.empty() ? "-" : sources.begin()->first;
    std::vector<std::string> parts;
    parts.reserve(sources.size());
    for (const auto& [source, names] : sources)
        parts.push_back(fmt::format("{} ({})", source, fmt::join(names, ", ")));
    return fmt::to_string(fmt::join(parts, ", "));
}

/// The group's mastered seeds, unless those are all or none of them.
std::optional<Group> mastered_part(const Group& group) {
    Group part = group.mastered();
    if (part.runs.empty() || part.runs.size() == group.runs.size()) return std::nullopt;
    return part;
}

/// The columns of comparison_table().
struct Comparison {
    const Measure& measure;
    std::vector<std::string> splits;
    bool validated = false, stopped_early = false;

    std::vector<std::string> header() const {
        std::vector<std::string> cells{"runs", "parameters", "seeds"};
        cells.insert(cells.end(), splits.begin(), splits.end());
        cells.emplace_back("interval over");
        if (validated) cells.insert(cells.end(), {"validation", "steps to mastery"});
        if (stopped_early) cells.emplace_back("steps taken");
        return cells;
    }

    std::vector<std::string> scores(const std::string& title, const Group& group,
                                    std::size_t seeds) const {
        const std::int64_t parameters = group.runs[0]->parameters;
        std::vector<std::string> cells{
            title, parameters > 0 ? with_suffix(static_cast<double>(parameters)) : "-",
            fmt::format("{} of {}", group.runs.size(), seeds)};
        for (const std::string& split : splits) {
            const std::int64_t scored = group.seeds_with(split, measure);
            cells.push_back(cell_for(group, split, measure, true));
            if (scored > 0 && scored < std::ssize(group.runs))
                cells.back() += fmt::format(" [{} of {}]", scored, seeds);
        }
        cells.push_back(sources_of(group, splits, measure));
        if (validated) {
            const double steps = mean_over(group, &Run::mastered_at);
            const double validation = mean_over(group, &Run::validation_accuracy);
            cells.push_back(std::isnan(validation) ? "-" : fmt::format("{:.1f}", 100 * validation));
            cells.push_back(std::isnan(steps) ? "-" : fmt::format("{:.0f}", steps));
        }
        if (stopped_early) cells.push_back(fmt::format("{:.0f}", mean_over(group, &Run::steps)));
        return cells;
    }

    void add_baselines(const Group& group, Table& table) const {
        std::vector<std::string> baselines{"  chance / best shortcut", "", ""};
        std::vector<std::string> rivals{"  best rival", "", ""};
        for (const std::string& split : splits) {
            const auto beside = [&](const Measure& other) {
                return percent(
                    group.estimate(split, {other.metric, other.evaluator, measure.slice}));
            };
            baselines.push_back(fmt::format("{} / {}", beside(chance), beside(best_shortcut)));
            rivals.push_back(beside(best_rival));
        }
        table.rows.push_back(baselines);
        if (std::ranges::count(rivals, "-") < std::ssize(splits)) table.rows.push_back(rivals);
    }
};

void add_tidy_rows(const std::string& label, const Group& group,
                   const std::vector<std::string>& splits, const Measure& measure, Table& table) {
    const std::size_t mastered = group.mastered().runs.size();
    std::string verdict = mastered == 0 ? "false" : "some";
    if (mastered == group.runs.size()) verdict = "true";
    for (const std::string& split : splits) {
        const std::optional<Estimate> found = group.estimate(split, measure);
        if (!found) continue;
        const std::string slice = group.runs[0]->slice_for(split, measure);
        const auto beside = [&](const char* metric) {
            return exact(group.estimate(split, {metric, "", slice}).value_or(Estimate()).value);
        };
        const std::int64_t seeds = group.seeds_with(split, measure);
        table.rows.push_back(
            {label, verdict, std::to_string(seeds), std::to_string(group.runs[0]->parameters),
             split, slice, measure.metric, exact(found->value), exact(found->low),
             exact(found->high), beside("chance"), beside("best_shortcut"), beside("best_rival"),
             std::isnan(found->low) ? "" : group.interval_over(split, measure),
             exact(mean_over(group, &Run::validation_accuracy)),
             exact(mean_over(group, &Run::mastered_at)), exact(mean_over(group, &Run::steps)),
             std::to_string(mastered), std::to_string(group.failed)});
    }
}

}  // namespace

std::string with_suffix(double number) {
    constexpr std::string_view suffixes = "KMGTPEZY";
    std::size_t steps = 0;
    for (; std::abs(number) >= 999.5 && steps < suffixes.size(); ++steps) number /= 1000;
    return fmt::format("{:.3g}{}", number, steps > 0 ? suffixes.substr(steps - 1, 1) : "");
}

std::string duration(double seconds) {
    const auto whole = std::lround(seconds);
    if (whole >= 3600) return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
    return whole >= 60 ? fmt::format("{}m{:02}s", whole / 60, whole % 60)
                       : fmt::format("{}s", whole);
}

std::string exact(double number) { return std::isnan(number) ? "" : fmt::format("{}", number); }

Table run_table(const Run& run) {
    Table table{
        {"split", "questions", "accuracy", "95% interval", "any token", "chance", "best shortcut"}};
    const bool rivalled = std::ranges::count(run.rows, best_rival.metric, &Row::metric) > 0;
    if (rivalled) table.header.emplace_back("best rival");
    std::vector<std::string> splits;
    std::map<std::string, std::vector<std::string>> rivals;  // the splits on which each is the best
    for (const host::ScoredSplit& split : run.splits) {
        const Estimate* accuracy = run.find(split.name, {});
        if (accuracy == nullptr) continue;
        splits.push_back(split.name);
        table.rows.push_back(
            {split.name, std::to_string(run.find(split.name, {.slice = "all"})->count),
             percent(accuracy),
             std::isnan(accuracy->low)
                 ? "one cluster"
                 : fmt::format("{:.1f} to {:.1f}", 100 * accuracy->low, 100 * accuracy->high),
             percent(run.find(split.name, {"vocabulary_accuracy"})),
             percent(run.find(split.name, chance)),
             best_rule(run, split.name, best_shortcut, "rule_accuracy")});
        if (!rivalled) continue;
        table.rows.back().push_back(percent(run.find(split.name, best_rival)));
        const std::string rival = best_rule(run, split.name, best_rival, "rival_accuracy");
        if (const std::size_t end = rival.rfind(' '); end != rival.npos)
            rivals[rival.substr(0, end)].push_back(split.name);
    }
    const std::string parameters =
        run.parameters > 0 ? with_suffix(static_cast<double>(run.parameters)) + " parameters, "
                           : "";
    table.note =
        fmt::format("In percent. {}{}", parameters,
                    run.identity.has_external_model()
                        ? fmt::format("{} external model", parameters.empty() ? "An" : "an")
                        : fmt::format("{} steps", run.steps));
    if (run.validation_accuracy) {
        table.note += fmt::format(", validation {:.1f}{}", 100 * *run.validation_accuracy,
                                  run.mastered() ? "" : ": training not mastered");
    }
    const bool unmeasured = table.rows.empty() && !run.splits.empty();
    table.note += unmeasured ? ". The accuracy evaluator was not run: see results.csv." : ".";
    for (const auto& [rival, where] : rivals)
        table.note +=
            fmt::format("\nThe best rival on {} is {}.", fmt::join(where, ", "), printable(rival));
    table.note += worst_share_note({&run}, splits, {}) + left_out_note({&run});
    return table;
}

Table comparison_table(const std::vector<Group>& groups, const Measure& measure) {
    const bool headline =
        measure.metric == "accuracy" && (measure.slice.empty() || measure.slice == "all");
    std::vector<std::string> splits = headline_splits(groups);
    std::erase_if(splits, [&](const std::string& split) {
        return std::ranges::none_of(
            groups, [&](const Group& group) { return group.estimate(split, measure).has_value(); });
    });
    Unit unit = Unit::plain;
    std::vector<const Run*> runs;
    for (const Group& group : groups) {
        runs.insert(runs.end(), group.runs.begin(), group.runs.end());
        for (const std::string& split : splits) {
            if (group.estimate(split, measure)) unit = unit_in(group, split, measure);
        }
    }
    const Comparison columns{
        measure, splits,
        std::ranges::any_of(runs,
                            [](const Run* run) { return run->validation_accuracy.has_value(); }),
        std::ranges::any_of(runs, &Run::stopped_early)};
    Table table{columns.header()};
    for (const Group& group : groups) {
        const std::size_t seeds = group.all_seeds();
        table.rows.push_back(columns.scores(group.title(), group, seeds));
        if (const auto part = mastered_part(group))
            table.rows.push_back(columns.scores("  mastered seeds", *part, seeds));
        if (headline) columns.add_baselines(group, table);
    }
    for (auto& row : table.rows) row.resize(table.header.size());
    constexpr std::array units{"", " in percent", " in points"};
    table.note = fmt::format(
        "Mean {}{}, with its 95% interval. One over questions leaves out how seeds differ.",
        printable(measure.metric), units.at(static_cast<std::size_t>(unit)));
    table.note += worst_share_note(runs, splits, measure) + left_out_note(runs);
    if (!std::ranges::all_of(runs, &Run::mastered))
        table.note +=
            "\nA seed has mastered its training if validation reached evaluation.mastery.";
    if (columns.stopped_early)
        table.note +=
            "\nRuns stopped before train.steps once validation reached train.stop_at_accuracy.";
    return table;
}

Table tidy_table(const std::vector<Group>& groups, const Measure& measure) {
    Table table{{"runs", "mastered", "seeds", "parameters", "split", "slice", "metric", "value",
                 "low", "high", "chance", "best_shortcut", "best_rival", "interval_over",
                 "validation_accuracy", "steps_to_mastery", "steps", "mastered_seeds",
                 "failed_seeds"}};
    const std::vector<std::string> splits = headline_splits(groups, true);
    for (const Group& group : groups) {
        add_tidy_rows(group.label, group, splits, measure, table);
        if (const auto part = mastered_part(group))
            add_tidy_rows(group.label + " (mastered seeds)", *part, splits, measure, table);
    }
    return table;
}

std::vector<std::pair<std::string, Table>> evaluator_tables(const Group& group) {
    constexpr std::size_t most_rows = 200;
    const std::vector<std::string> splits = headline_splits({group});
    const std::vector<Row>& rows = group.runs[0]->rows;
    std::vector<std::string> evaluators;
    for (const Row& row : rows) add_once(evaluators, row.evaluator);
    std::erase(evaluators, Measure().evaluator);
    std::erase(evaluators, host::training_evaluator);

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
                cells.push_back(cell_for(group, split, {metric, evaluator, slice}, false));
            }
        }
        table.note = fmt::format("95% intervals over {}.{}",
                                 group.runs.size() > 1 ? "seeds and questions" : "questions",
                                 places.size() == most_rows ? " The rest is in results.csv." : "");
        tables.emplace_back(evaluator, std::move(table));
    }
    return tables;
}

}  // namespace tomnn::report
