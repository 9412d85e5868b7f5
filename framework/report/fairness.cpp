// Finds where the settings of a comparison were not given the same.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/comparison.hpp"
#include "report/summary.hpp"

namespace tomnn::report {
namespace {

/// Such as "2 (llama, gpt2); 1 (gru)". Empty if all that have a value have the same.
template <class Value>
std::string differing(const TaskGroups& task, const Value& value_of) {
    constexpr std::size_t most = 6;
    std::vector<std::string> values;
    std::map<int, std::vector<std::string>> names;
    for (const Group& group : task.groups) {
        if (const std::string value = value_of(group); !value.empty())
            names[add_once(values, value)].push_back(group.label);
    }
    if (values.size() < 2) return "";
    for (auto& [at, all] : names)
        values[at] += all.size() > 3 ? fmt::format(" ({} settings)", all.size())
                                     : fmt::format(" ({})", fmt::join(all, ", "));
    const std::string_view more = values.size() > most ? "; and others" : "";
    values.resize(std::min(most, values.size()));
    return fmt::format("{}{}", fmt::join(values, "; "), more);
}

std::string known(std::int64_t count) { return count > 0 ? std::to_string(count) : ""; }

/// Empty for a model that was not trained here.
std::string setting_of(const Group& group, const std::string& key) {
    const Run& run = *group.runs[0];
    return run.identity.settings.contains(key) &&
                   (host::is_task_key(key) || !run.identity.has_external_model())
               ? shown_value(run, key)
               : "";
}

std::string sizes_in(const TaskGroups& task) {
    std::set<double> sizes;
    for (const Group& group : task.groups)
        sizes.insert(static_cast<double>(group.runs[0]->parameters));
    sizes.erase(0);
    if (sizes.empty() || are_equal_in_size(*sizes.begin(), *sizes.rbegin())) return "";
    return fmt::format("from {} to {} parameters", with_suffix(*sizes.begin()),
                       with_suffix(*sizes.rbegin()));
}

std::string steps_of(const Group& group) {
    std::int64_t steps = 0;
    for (const Run* run : group.runs) steps += run->earlier_steps + run->steps;
    return group.runs[0]->identity.has_external_model()
               ? ""
               : std::to_string(steps / std::ssize(group.runs));
}

/// The values that its search was given, or else the rate that it was given in their place.
std::string tuning_of(const Group& group) {
    const Run& run = *group.runs[0];
    if (run.identity.has_external_model()) return "";
    if (run.tuned().empty())
        return "not tuned, at a rate of " + setting_of(group, "train.learning_rate");
    const auto grid = grid_of(run);
    std::vector<std::string> parts;
    parts.reserve(grid.size());
    for (const auto& [key, values] : grid)
        parts.push_back(values.empty() ? key
                                       : fmt::format("{} from {}", key, fmt::join(values, ", ")));
    return fmt::to_string(fmt::join(parts, " and "));
}

std::vector<std::string> unequal_in(const TaskGroups& task) {
    std::vector<std::pair<std::string, std::string>> found{
        {"size", sizes_in(task)},
        {"layers",
         differing(task, [](const Group& group) { return known(group.runs[0]->budget.layers); })},
        {"steps", differing(task, steps_of)},
        {"tuning", differing(task, tuning_of)},
        {"seeds",
         differing(task, [](const Group& group) { return known(std::ssize(group.runs)); })}};
    for (const auto& [key, value] : task.groups[0].runs[0]->identity.fingerprint) {
        if (key != "train.batch_size" && !host::is_task_key(key)) continue;
        if (differing(task, [&](const Group& group) {
                const host::Description& print = group.runs[0]->identity.fingerprint;
                return setting_of(group, key).empty() ? "" : print.at(key);
            }).empty())
            continue;
        found.emplace_back(
            key, differing(task, [&](const Group& group) { return setting_of(group, key); }));
    }
    std::vector<std::string> lines;
    for (const auto& [what, how] : found) {
        if (!how.empty()) lines.push_back(fmt::format("the settings differ in {}: {}.", what, how));
    }
    for (const Group& group : task.groups) {
        if (!group.runs[0]->search) continue;
        for (const std::string& key : group.runs[0]->search->at_edge) {
            lines.push_back(fmt::format("the best {} of {}, {}, is at the edge of what was tried.",
                                        key, group.label, setting_of(group, key)));
        }
    }
    return lines;
}

}  // namespace

bool are_equal_in_size(double least, double most) { return most * 97 <= least * 103; }

std::map<std::string, std::vector<std::string>> grid_of(const Run& run) {
    std::map<std::string, std::vector<std::string>> grid;
    for (const std::string& key : run.tuned()) grid[key];
    const host::SearchRecord search = run.search.value_or(host::SearchRecord());
    for (const host::TrialRecord& trial : search.trials) {
        for (const auto& [key, value] : trial.values) {
            if (!trial.added) add_once(grid[key], value);
        }
    }
    return grid;
}

std::vector<std::string> unequal_terms(const Tasks& tasks) {
    std::vector<std::string> lines;
    std::map<int, std::vector<std::string>> where;
    for (const TaskGroups& task : tasks) {
        for (const std::string& line : unequal_in(task))
            where[add_once(lines, line)].push_back(task.title);
    }
    for (const auto& [at, titles] : where) {
        if (titles.size() == tasks.size()) {
            lines[at][0] = 'T';
        } else {
            lines[at] = fmt::format("On {}, {}", fmt::join(titles, " and "), lines[at]);
        }
    }
    return lines;
}

}  // namespace tomnn::report
