#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/comparison_tables.hpp"
#include "report/summary.hpp"
#include "report/units.hpp"
#include "store/provenance.hpp"

namespace tomnn::report {
namespace {

using Cells = std::vector<std::string>;

/// What provenance.json says of the program and the machine.
constexpr std::array origin_keys{"version", "commit", "processor", "gpu", "threads"};

using NamedCells = std::vector<std::pair<std::string, std::string>>;

/// "presence" of "pair=presence".
std::string name_in(const std::string& slice) { return slice.substr(slice.find('=') + 1); }

/// What tells a run's accuracy from a shortcut's: the best shortcut, the minimal pairs, and the
/// simple rule that gives the model's answer most often.
NamedCells evidence_of(const Run& run, const Cells& splits) {
    NamedCells cells;
    for (const std::string& split : splits) {
        const auto add = [&](std::string_view name, std::string cell) {
            cells.emplace_back(fmt::format("{}/{}", name, split), std::move(cell));
        };
        if (const Estimate* best = run.find(split, {"best_shortcut"}))
            add("best_shortcut", exact(best->value));
        const Row* nearest = nullptr;
        for (const Row& row : run.rows) {
            if (row.split != split) continue;
            if (row.evaluator == "minimal_pairs" && row.metric == "both_correct")
                add(name_in(row.slice) + "_pairs", exact(row.estimate.value));
            if (row.evaluator == "shortcuts" && row.metric == "agreement" &&
                row.slice.starts_with("rule=") &&
                (nearest == nullptr || row.estimate.value > nearest->estimate.value)) {
                nearest = &row;
            }
        }
        if (nearest == nullptr) continue;
        add("nearest_rule", name_in(nearest->slice));
        add("agreement", exact(nearest->estimate.value));
    }
    return cells;
}

Cells evidence_columns(const std::vector<Group>& groups, const Cells& splits) {
    Cells columns;
    for (const Group& group : groups) {
        for (const Run* run : group.runs) {
            for (const auto& cell : evidence_of(*run, splits)) add_once(columns, cell.first);
        }
    }
    return columns;
}

Cells row_of(const Group& group, const Run& run, const Cells& splits, const Cells& evidence,
             const Measure& measure, bool tidy) {
    const auto cell = [&](std::optional<double> number, Unit unit) -> std::string {
        if (!number) return tidy ? "" : "-";
        return tidy ? exact(*number) : with_interval({*number}, unit, true);
    };
    Cells row{group.label, run.identity.settings.at("seed")};
    if (tidy) {
        row.insert(row.begin(), variant_of(group));
        row.insert(row.end(),
                   {std::to_string(run.parameters), std::to_string(run.earlier_steps + run.steps),
                    cell(run.seconds, Unit::plain)});
    }
    row.push_back(cell(run.validation_accuracy, Unit::share));
    for (const std::string& split : splits) {
        const Row* found = run.row_for(split, measure);
        row.push_back(found != nullptr ? cell(found->estimate.value, found->unit) : cell({}, {}));
    }
    const NamedCells known = evidence_of(run, splits);
    for (const std::string& column : evidence) {
        const auto found = std::ranges::find(known, column, &NamedCells::value_type::first);
        row.push_back(found != known.end() ? found->second : "");
    }
    for (const char* key : origin_keys) {
        const Cells values = host::over_attempts(run.folder, key);
        row.push_back(values.empty() ? cell({}, {}) : fmt::to_string(fmt::join(values, "; ")));
    }
    return row;
}

}  // namespace

Table runs_table(const std::vector<Group>& groups, const Measure& measure, bool tidy) {
    const std::vector<Group> last = last_stages(groups);
    const Cells splits = headline_splits(last);
    Table table{{"setting", "seed", "validation"}, 2};
    if (tidy) {
        table.header = {
            "variant", "setting", "seed", "parameters", "steps", "seconds", "validation_accuracy"};
    }
    for (const std::string& split : splits)
        table.header.push_back(tidy ? measure.metric + "/" + split : split);
    const Cells evidence =
        tidy && measure.metric == "accuracy" ? evidence_columns(last, splits) : Cells{};
    table.header.insert(table.header.end(), evidence.begin(), evidence.end());
    table.header.insert(table.header.end(), origin_keys.begin(), origin_keys.end());
    for (const Group& group : last) {
        for (const Run* run : group.runs)
            table.rows.push_back(row_of(group, *run, splits, evidence, measure, tidy));
    }
    table.note = "Fractions are in percent. Of a run's stages, only the last is shown.";
    return table;
}

}  // namespace tomnn::report
