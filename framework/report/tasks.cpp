// Sorts settings by the task that they were tested on.

#include "report/comparison.hpp"

namespace tomnn::report {
namespace {

/// A group whose weights another run of these goes on from.
bool is_early_stage(const Group& group, const std::vector<Group>& groups) {
    const Run& run = *group.runs[0];
    return run.identity.stage() > 0 && std::ranges::any_of(groups, [&](const Group& other) {
               const Run& later = *other.runs[0];
               return later.identity.stage() > run.identity.stage() &&
                      later.identity.variant() == run.identity.variant() &&
                      later.experiment == run.experiment;
           });
}

void find_splits(TaskGroups& task) {
    task.splits = headline_splits(task.groups, true);
    for (const std::string& name : headline_splits(task.groups)) {
        const auto has_it = [&](const Group& group) {
            return group.estimate(name, {}).has_value();
        };
        if (std::ranges::all_of(task.groups, has_it)) task.tests.push_back(name);
    }
}

/// A split is of the task with the longest name that it starts with.
Tasks parts_of(const TaskGroups& mixture, bool titled) {
    const host::Description& settings = mixture.groups[0].runs[0]->identity.settings;
    if (!settings.contains("tasks")) return {mixture};
    const std::vector<std::string> names =
        host::texts_in(host::parse_value(settings.at("tasks")).value_or(false));
    const auto owner = [&](const std::string& split) {
        std::string found;
        for (const std::string& name : names) {
            if (split.starts_with(name + "-") && name.size() > found.size()) found = name;
        }
        return found;
    };
    Tasks parts;
    for (const std::string& name : names) {
        TaskGroups part = mixture;
        part.title = titled ? name + ", " + mixture.title : name;
        for (auto* splits : {&part.splits, &part.tests})
            std::erase_if(*splits, [&](const std::string& split) { return owner(split) != name; });
        if (!part.splits.empty()) parts.push_back(std::move(part));
    }
    return parts;
}

}  // namespace

std::optional<Estimate> TaskGroups::score(const Run& run, const Measure& measure) const {
    Estimate mean{0, 0, 0, 0};
    const auto count = static_cast<double>(tests.size());
    for (const std::string& split : tests) {
        const Estimate* own = run.find(split, measure);
        if (own == nullptr) return std::nullopt;
        mean = {mean.value + own->value / count, mean.count + own->count,
                mean.low + own->low / count, mean.high + own->high / count};
    }
    return tests.empty() ? std::nullopt : std::optional(mean);
}

std::optional<Estimate> TaskGroups::score(const Group& group, const Measure& measure) const {
    std::vector<Estimate> seeds;
    for (const Run* run : group.runs) {
        if (const auto own = score(*run, measure)) seeds.push_back(*own);
    }
    if (seeds.empty()) return std::nullopt;
    const auto most_shared =
        std::ranges::max(tests, {}, [&](const std::string& split) { return group.shared(split); });
    return group.pooled(seeds, most_shared, Unit::share);
}

std::vector<Group> last_stages(const std::vector<Group>& groups) {
    std::vector<Group> last;
    std::ranges::copy_if(groups, std::back_inserter(last),
                         [&](const Group& group) { return !is_early_stage(group, groups); });
    label_groups(last);
    return last;
}

Tasks tasks_of(const std::vector<Group>& groups, bool mixtures_apart) {
    std::vector<Group> last = last_stages(groups);
    Tasks tasks;
    std::vector<std::string> titles;
    for (Group& group : last) {
        if (add_once(titles, group.task) == std::ssize(tasks))
            tasks.push_back({group.task, {}, {}, {}});
        group.label = group.name;
        group.in_words = group.name_in_words;
        tasks[add_once(titles, group.task)].groups.push_back(std::move(group));
    }
    std::ranges::for_each(tasks, find_splits);
    if (!mixtures_apart) return tasks;
    Tasks apart;
    for (const TaskGroups& task : tasks)
        std::ranges::move(parts_of(task, tasks.size() > 1), std::back_inserter(apart));
    return apart;
}

bool is_comparison(const Tasks& tasks) {
    return std::ranges::any_of(tasks,
                               [](const TaskGroups& task) { return task.groups.size() > 1; });
}

Tasks tasks_or_all(const std::vector<Group>& groups, bool mixtures_apart) {
    if (Tasks tasks = tasks_of(groups, mixtures_apart); is_comparison(tasks)) return tasks;
    Tasks all{{"", groups, {}, {}}};
    find_splits(all[0]);
    return all;
}

}  // namespace tomnn::report
