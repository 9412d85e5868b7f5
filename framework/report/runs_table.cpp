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

Cells row_of(const Group& group, const Run& run, const Cells& splits, const Measure& measure,
             bool tidy) {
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
    table.header.insert(table.header.end(), origin_keys.begin(), origin_keys.end());
    for (const Group& group : last) {
        for (const Run* run : group.runs)
            table.rows.push_back(row_of(group, *run, splits, measure, tidy));
    }
    table.note = "Fractions are in percent. Of a run's stages, only the last is shown.";
    return table;
}

}  // namespace tomnn::report
