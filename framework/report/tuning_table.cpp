#include <fmt/format.h>

#include "report/comparison_tables.hpp"
#include "report/summary.hpp"

namespace tomnn::report {

Table tuning_table(const std::vector<fs::path>& outputs, bool tidy) {
    std::vector<std::pair<host::SearchRecord, host::TrialRecord>> trials;
    std::vector<std::string> keys;
    std::set<fs::path> seen;
    for (const fs::path& output : outputs) {
        for (host::SearchRecord& search : host::searches_in(output)) {
            for (const auto& [key, value] : search.setting) add_once(keys, key);
            for (const host::TrialRecord& trial : std::exchange(search.trials, {})) {
                if (seen.insert(fs::weakly_canonical(output) / trial.run).second)
                    trials.emplace_back(search, trial);
            }
        }
    }
    std::ranges::stable_partition(keys, [](const std::string& key) { return key == "variant"; });
    for (const auto& [search, trial] : trials) {
        for (const auto& [key, value] : trial.values) add_once(keys, key);
    }
    Table table{keys, std::max<std::size_t>(1, keys.size())};
    if (tidy) table.header.insert(table.header.begin(), {"run", "seed"});
    for (const char* name : {"state", "steps", tidy ? "validation_accuracy" : "validation",
                             tidy ? "validation_loss" : "loss", "added", "chosen"})
        table.header.emplace_back(name);
    const auto flag = [&](bool set) { return tidy ? fmt::to_string(set) : set ? "yes" : ""; };
    const auto number = [&](double value, const std::string& rounded) {
        if (value < 0) return std::string(tidy ? "" : "-");
        return tidy ? exact(value) : rounded;
    };
    for (const auto& [search, trial] : trials) {
        std::vector<std::string>& row = table.rows.emplace_back();
        if (tidy) row = {trial.run, std::to_string(search.seed)};
        host::Description values = trial.values;
        values.insert(search.setting.begin(), search.setting.end());
        for (const std::string& key : keys) row.push_back(host::unquoted(values[key]));
        row.insert(row.end(),
                   {trial.state, std::to_string(trial.steps),
                    number(trial.validation_accuracy,
                           fmt::format("{:.1f}", 100 * trial.validation_accuracy)),
                    number(trial.validation_loss, fmt::format("{:.3g}", trial.validation_loss)),
                    flag(trial.added), flag(trial.chosen)});
    }
    table.note =
        "Each search is on one seed. A trial is added where the best value was at an edge of the "
        "grid.";
    return table;
}

}  // namespace tomnn::report
