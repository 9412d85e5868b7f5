#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/figures.hpp"
#include "tomnn/text.hpp"

namespace tomnn::report {
namespace {

/// `number_of` gives a run's place on the axis, and `is_of_axis` the swept keys that it stands for.
template <class Number, class Keys>
Figure against(Figure figure, const std::vector<Group>& groups, const std::string& label,
               const Number& number_of, const Keys& is_of_axis) {
    std::vector<std::string> settings;
    std::map<int, std::multimap<double, const Group*>> members;
    std::set<double> values;
    for (const Group& group : groups) {
        const Run& run = *group.runs[0];
        const std::optional<double> x = number_of(run);
        if (!x) continue;
        std::vector<std::string> keys = run.setting_keys();
        std::erase_if(keys, [&](const std::string& key) {
            return is_of_axis(key) || (!group.with_caveat && host::is_task_key(key));
        });
        const bool named = group.label.starts_with(run.experiment) || keys.empty();
        const std::string setting = fmt::format(
            "{} {}{}", named ? run.experiment : "", label_of(run, keys),
            group.with_caveat && group.mastered().runs.empty() ? " (not mastered)" : "");
        // Settings that the keys do not tell apart, as of two folders, keep their own labels.
        const int line = add_once(settings, single_spaced(setting));
        members[members[line].contains(*x) ? add_once(settings, group.title()) : line].emplace(
            *x, &group);
        values.insert(*x);
    }
    if (values.size() < 2) return figure;
    std::vector<Line> lines;
    for (const std::string& split : headline_splits(groups)) {
        for (const auto& [setting, along] : members) {
            Line& line = lines.emplace_back(Line{settings[setting], split, {}});
            for (const auto& [x, group] : along) {
                if (const auto estimate = group->estimate(split, {}))
                    line.points.push_back(point_at(x, estimate));
            }
        }
    }
    figure.charts =
        arrange(lines, axis_through(label, values), accuracy_axis, Mark::line_and_points);
    return figure;
}

}  // namespace

std::vector<Figure> swept_figures(const std::vector<Group>& groups, bool of_task) {
    std::vector<const Run*> runs;
    std::vector<std::string> keys;
    for (const Group& group : groups) {
        runs.push_back(group.runs[0]);
        for (const std::string& key : group.runs[0]->setting_keys()) {
            if (host::is_task_key(key) == of_task &&
                number_in(group.runs[0]->identity.settings, key))
                add_once(keys, key);
        }
    }
    std::vector<Figure> figures;
    std::set<std::string> drawn;
    for (const std::string& key : keys) {
        if (drawn.contains(key)) continue;
        const std::set<std::string> together = moving_with(key, runs);
        // A line through settings that also differ in kind would join different things.
        if (std::ranges::any_of(together, [&](const std::string& other) {
                return std::ranges::any_of(runs, [&](const Run* run) {
                    return run->identity.settings.contains(other) &&
                           !number_in(run->identity.settings, other);
                });
            }))
            continue;
        drawn.insert(together.begin(), together.end());
        const std::string caption =
            together.size() > 1 ? fmt::format("These move together: {}.", fmt::join(together, ", "))
                                : "";
        figures.push_back(against(
            {"by-" + key, "Accuracy against " + key, std::string(trim(caption + on_intervals))},
            groups, key, [&](const Run& run) { return number_in(run.identity.settings, key); },
            [&](const std::string& other) { return together.contains(other); }));
    }
    const auto sizes_model = [](const std::string& key) { return key.starts_with("model."); };
    if (std::ranges::none_of(drawn, sizes_model)) return figures;
    figures.push_back(against(
        {"sizes", "Accuracy against size", std::string(trim(on_intervals))}, groups, "parameters",
        [](const Run& run) {
            return run.parameters > 0 ? std::optional<double>(run.parameters) : std::nullopt;
        },
        [&](const std::string& key) { return sizes_model(key) && drawn.contains(key); }));
    return figures;
}

}  // namespace tomnn::report
