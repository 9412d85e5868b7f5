// What tables and figures call a setting.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/replace.hpp>
#include <functional>

#include "report/records.hpp"
#include "tomnn/text.hpp"

namespace tomnn::report {
namespace {

using KeyList = std::vector<std::string>;

std::string value_in(const Group& group, const std::string& key) {
    const host::Description& print = group.runs[0]->identity.fingerprint;
    return print.contains(key) ? print.at(key) : "";
}

/// A label, as keys and in words.
struct Label {
    std::string keys, words;

    void add(const std::string& more_keys, const std::string& more_words) {
        keys = trim(keys + " " + more_keys);
        words += (words.empty() || more_words.empty() ? "" : ", ") + more_words;
    }
    void add(const Run& run, const KeyList& more) {
        add(label_of(run, more), label_of(run, more, true));
    }
};

/// The shortest end of the path of each group's folder that tells them apart.
std::vector<std::string> folder_names(const std::vector<Group>& groups,
                                      const std::vector<std::size_t>& alike) {
    std::vector<fs::path> rests, ends(alike.size());
    rests.reserve(alike.size());
    for (const std::size_t at : alike) rests.push_back(groups[at].runs[0]->folder.output());
    std::vector<fs::path> aboves = rests;
    do {
        for (std::size_t at = 0; at < ends.size(); ++at) {
            aboves[at] = aboves[at].parent_path();
            ends[at] = rests[at].lexically_relative(aboves[at]);
        }
    } while (std::set(ends.begin(), ends.end()).size() <
             std::set(rests.begin(), rests.end()).size());
    return {ends.begin(), ends.end()};
}

/// From the keys that `keys_of` gives. Experiments are named where there are several. Groups of one
/// `scope` that would still look the same get what differs between them, and then their folders.
template <class Keys, class Scope>
std::vector<Label> labels_from(const std::vector<Group>& groups, const Keys& keys_of,
                               const Scope& scope) {
    std::set<std::string> experiments;
    for (const Group& group : groups) experiments.insert(group.runs[0]->experiment);
    std::vector<Label> labels(groups.size());
    const auto sets_alike = [&] {
        std::map<std::pair<std::string, std::string>, std::vector<std::size_t>> sets;
        for (std::size_t at = 0; at < groups.size(); ++at)
            sets[{scope(groups[at]), labels[at].keys}].push_back(at);
        std::erase_if(sets, [](const auto& item) { return item.second.size() < 2; });
        return sets;
    };
    for (std::size_t at = 0; at < groups.size(); ++at) {
        const Run& run = *groups[at].runs[0];
        const KeyList keys = keys_of(run);
        const bool said = run.experiment == run.identity.variant();
        if ((experiments.size() > 1 && !said) || label_of(run, keys).empty())
            labels[at].add(run.experiment, run.experiment);
        labels[at].add(run, keys);
    }
    for (const auto& [label, alike] : sets_alike()) {
        KeyList differing;
        for (const auto& [key, value] : without_seed(*groups[alike[0]].runs[0])) {
            const auto differs = [&](std::size_t other) {
                return !value_in(groups[other], key).empty() &&
                       value_in(groups[other], key) != value;
            };
            if (std::ranges::any_of(alike, differs)) differing.push_back(key);
        }
        for (const std::size_t at : alike) labels[at].add(*groups[at].runs[0], differing);
    }
    for (const auto& [label, alike] : sets_alike()) {
        const std::vector<std::string> folders = folder_names(groups, alike);
        for (std::size_t at = 0; at < alike.size(); ++at)
            labels[alike[at]].add("in " + folders[at], "in " + folders[at]);
    }
    return labels;
}

void name_tasks(std::vector<Group>& groups) {
    std::set<std::string> plugins;
    for (const Group& group : groups) plugins.insert(value_in(group, "task.plugin"));
    for (Group& group : groups) {
        KeyList keys = group.runs[0]->swept;
        const bool is_skill = group.runs[0]->of_suite;
        std::erase_if(keys, [&](const std::string& key) {
            return !host::is_task_key(key) && !(is_skill && key == "variant");
        });
        if ((plugins.size() > 1 && !is_skill) || keys.empty())
            add_once<std::string>(keys, "task.plugin");
        group.task = label_of(*group.runs[0], keys);
    }
}

/// Whether all groups of a task have one value for the key, as where steps go with the task.
bool follows_task(const std::vector<Group>& groups, const std::string& key) {
    std::map<std::string, std::string> values;
    return key != "variant" && std::ranges::all_of(groups, [&](const Group& group) {
               return values.emplace(group.task, value_in(group, key)).first->second ==
                      value_in(group, key);
           });
}

}  // namespace

void label_groups(std::vector<Group>& groups) {
    name_tasks(groups);
    std::map<std::string, bool> of_task;
    const auto without_tasks = [&](const Run& run) {
        KeyList keys = run.setting_keys();
        std::erase_if(keys, [&](const std::string& key) {
            if (!of_task.contains(key))
                of_task[key] = host::is_task_key(key) || follows_task(groups, key);
            return of_task[key] || (run.of_suite && key == "variant");
        });
        return keys;
    };
    const auto labels =
        labels_from(groups, std::mem_fn(&Run::setting_keys), [](const Group&) { return ""; });
    const auto names = labels_from(groups, without_tasks, std::mem_fn(&Group::task));
    for (std::size_t at = 0; at < groups.size(); ++at) {
        groups[at].label = labels[at].keys;
        groups[at].in_words = labels[at].words;
        groups[at].name = names[at].keys;
        groups[at].name_in_words = names[at].words;
    }
}

std::string shown_value(const Run& run, const std::string& key) {
    return run.short_paths.contains(key) ? run.short_paths.at(key)
                                         : host::unquoted(run.identity.settings.at(key));
}

std::set<std::string> moving_with(const std::string& key, const std::vector<const Run*>& runs) {
    const auto value = [](const Run* run, const std::string& name) {
        const auto found = run->identity.fingerprint.find(name);
        return found != run->identity.fingerprint.end() ? found->second : "";
    };
    std::set<std::string> keys{key}, swept;
    for (const Run* run : runs) swept.insert(run->swept.begin(), run->swept.end());
    for (const std::string& other : swept) {
        std::set<std::string> own, theirs;
        std::set<std::pair<std::string, std::string>> both;
        for (const Run* run : runs)
            both.emplace(*own.insert(value(run, key)).first,
                         *theirs.insert(value(run, other)).first);
        if (own.size() > 1 && both.size() == own.size() && both.size() == theirs.size())
            keys.insert(other);
    }
    return keys;
}

std::string label_of(const Run& run, const std::vector<std::string>& keys, bool in_words) {
    std::vector<std::string> parts;
    for (const std::string& key : keys) {
        const host::Description& settings = run.identity.settings;
        if (!settings.contains(key) || host::is_unset(key, settings.at(key))) continue;
        std::string name = key.substr(key.rfind('.') + 1);
        const bool of_training = key.starts_with(host::trained_prefix);
        if (of_training) {
            const std::string own = key.substr(host::trained_prefix.size());
            const bool said = std::ranges::count(keys, own) > 0 && settings.contains(own) &&
                              settings.at(own) == settings.at(key);
            if (said) continue;
            name = std::string(host::trained_prefix) + name;
        }
        std::string shown = shown_value(run, key);
        if (in_words) {
            std::ranges::replace_if(
                name, [](char byte) { return byte == '_' || byte == '.'; }, ' ');
            if (settings.at(key).starts_with('[')) {
                std::erase_if(shown,
                              [](char byte) { return byte == '[' || byte == ']' || byte == '"'; });
                boost::replace_all(shown, ", ", "/");
            }
        }
        const bool is_a_name = key == "variant" || (key.ends_with(".plugin") && !of_training);
        const bool follows_variant = key != "variant" && !run.identity.variant().empty();
        parts.insert(is_a_name && !follows_variant ? parts.begin() : parts.end(),
                     is_a_name ? shown : name + (in_words ? " " : "=") + shown);
    }
    return fmt::to_string(fmt::join(parts, in_words ? ", " : " "));
}

}  // namespace tomnn::report
