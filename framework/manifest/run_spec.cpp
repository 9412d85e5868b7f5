#include "manifest/run_spec.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "loader/python_parts.hpp"
#include "manifest/external_model.hpp"
#include "tomnn/file_sets.hpp"

namespace tomnn::host {
namespace {

/// Calls visit(table, settings, options, plugin or null) in the order of a manifest.
template <class Visit>
void each_table(const RunSpec& spec, const Visit& visit) {
    const auto& tables = host_tables();
    const auto component = [&](const std::string& table, const Component& part) {
        visit(table, part.settings, part.plugin->options, part.plugin);
    };
    visit("", spec.top.given, tables[0].second, nullptr);
    for (const Component& task : spec.task.leaves()) {
        component(task.settings.table(), task);
        if (spec.task.tasks.empty()) continue;
        Settings own(task.settings.table(), mixture_options());
        own.set("name", task.name());
        own.set("weight", task.weight);
        visit(own.table(), own, mixture_options(), nullptr);
    }
    component("model", spec.model);
    if (spec.sizing) visit("model", *spec.sizing, sizing_options(), nullptr);
    for (std::size_t index = 1; index < tables.size(); ++index) {
        visit(tables[index].first, *spec.tables()[index], tables[index].second, nullptr);
    }
    for (const Component& evaluator : spec.evaluators) {
        component("evaluators." + evaluator.plugin->name, evaluator);
    }
}

/// The file that a path of `key` is known by. For a run, that is its weights.
fs::path content_of(const std::string& key, const fs::path& path) {
    std::error_code error;
    return key == start_key && fs::is_directory(path, error) ? path / "model.safetensors" : path;
}

Value checksums_of(const std::string& key, const Option& option, const Settings& settings) {
    Value paths = settings.entries().at(option.name).value;
    const auto replace = [&](std::string& path) {
        std::error_code error;
        const fs::path file = content_of(key, path);
        if (!fs::is_regular_file(file, error) && (!option.is_file_set || checksum_of(file).empty()))
            return;
        const std::string twin = twin_for(option, settings, path);
        path = std::string(checksum_mark) + checksum_of(file);
        if (!twin.empty()) path += checksum_of(twin);
    };
    if (auto* one = std::get_if<std::string>(&paths)) replace(*one);
    if (auto* many = std::get_if<std::vector<std::string>>(&paths)) {
        std::ranges::for_each(*many, replace);
    }
    return paths;
}

/// The names of the settings in an option that is a table.
std::vector<std::string> members_of(const Option& option, const Settings& settings) {
    if (!option.is_table) return {};
    std::vector<std::string> names = settings.texts(option.name);
    for (std::string& name : names) name.insert(0, option.name + ".");
    return names;
}

Description flatten(const RunSpec& spec, bool by_content) {
    Description flat;
    std::vector<std::string> evaluators;
    each_table(spec, [&](const std::string& table, const Settings& settings, const Options& options,
                         const Plugin* plugin) {
        if (plugin != nullptr && plugin->kind == "evaluator") {
            evaluators.push_back(plugin->name);
        } else if (plugin != nullptr) {
            flat[key_in(table, "plugin")] = to_toml(plugin->name);
        }
        if (by_content && plugin != nullptr && !plugin->build.empty())
            flat[table + std::string(build_ending)] = to_toml(plugin->build);
        for (const Option& option : options) {
            const Value& value = settings.entries().at(option.name).value;
            const std::string key = key_in(table, option.name);
            flat[key] = by_content && option.is_path ? to_toml(checksums_of(key, option, settings))
                                                     : described(option, value);
            for (const std::string& name : members_of(option, settings))
                flat[key_in(table, name)] = to_toml(settings.entries().at(name).value);
        }
    });
    flat["evaluators"] = to_toml(evaluators);
    if (spec.task.tasks.empty()) return flat;
    std::vector<std::string> tasks;
    std::ranges::transform(spec.task.tasks, std::back_inserter(tasks), &Component::name);
    flat["task.plugin"] = to_toml(spec.task.plugin->name);
    flat["tasks"] = to_toml(tasks);
    return flat;
}

}  // namespace

std::string twin_for(const Option& option, const Settings& settings, const std::string& path) {
    if (option.twins_option.empty() || settings.text(option.twins_option).empty()) return "";
    const fs::path twin = twin_of(path, settings.text(option.twins_option));
    return files_behind(twin).empty() ? "" : twin;
}

Component mixture_of(std::vector<Component> tasks, const std::string& origin) {
    static const Plugin plugin{"mixture", "task", "", "", "the mixture of [[tasks]]", nullptr, {}};
    Component mixture{&plugin, Settings("task", {}), std::move(tasks)};
    mixture.settings.set("plugin", plugin.name, origin);
    return mixture;
}

bool is_task_key(std::string_view key) {
    return key.starts_with("task.") || key.starts_with("tasks.") || key == "tasks";
}

void RunSpec::start_from(const std::string& path) {
    Settings table = train.given;
    table.set("start_from", path, top.given.entries().at("stage").origin);
    adopt(table);
}

std::string signature_of(const Component& component) {
    std::string text = component.plugin->label;
    for (const auto& [name, entry] : component.settings.entries())
        text.append(to_toml(entry.value)).append(";");
    for (const Component& task : component.tasks)
        text += fmt::format("{} {} {}", task.name(), task.weight, signature_of(task));
    return text;
}

std::string resolved_toml(const RunSpec& spec) {
    std::string text =
        "# Every option of this run, defaults included. 'tomnn run' takes it as it is.\n";
    if (is_external(spec))
        text = "# Every option of this run but its model, which is in run.json.\n";
    std::string last_table;
    each_table(spec, [&](const std::string& table, const Settings& settings, const Options& options,
                         const Plugin* plugin) {
        const auto applies = [&](const Option& option) {
            return !is_external(spec) ||
                   (table != "train" && !is_for_own_models(key_in(table, option.name)));
        };
        if (is_external(spec) && is_for_own_models(table) && std::ranges::none_of(options, applies))
            return;
        if (std::exchange(last_table, table) != table) {
            const std::size_t dot = table.find('.');
            text += dot != table.npos ? fmt::format("\n[[{}]]\n", table.substr(0, dot))
                                      : fmt::format("\n[{}]\n", table);
        }
        if (plugin != nullptr) {
            text += fmt::format("plugin = {}\n", to_toml(settings.text("plugin")));
        }
        for (const Option& option : options | std::views::filter(applies)) {
            for (const std::string& name :
                 option.is_table ? members_of(option, settings) : std::vector{option.name})
                text += fmt::format("{} = {}\n", name, to_toml(settings.entries().at(name).value));
        }
    });
    return text;
}

std::string described(const Option& option, const Value& value) {
    return to_toml(option.names_parts ? without_folders(value) : value);
}

Description describe(const RunSpec& spec) { return flatten(spec, false); }

Description fingerprint(const RunSpec& spec) {
    Description flat = flatten(spec, true);
    flat.erase("plugin_path");
    flat.erase("name");
    if (spec.after) flat[start_key] = to_toml(spec.lineage);
    return flat;
}

std::string key_in(const std::string& table, const std::string& name) {
    return table.empty() ? name : table + "." + name;
}

Description defaults_of(const RunSpec& spec) {
    Description flat;
    each_table(spec, [&](const std::string& table, const Settings& /*settings*/,
                         const Options& options, const Plugin* /*plugin*/) {
        for (const Option& option : options) {
            flat[key_in(table, option.name)] = to_toml(option.default_value);
        }
    });
    return flat;
}

bool shapes_weights(const std::string& key) {
    return key == "seed" || key == "stage" || key == "variant" || key.starts_with("vocabulary.") ||
           (key.starts_with("model.") && key != "model.plugin") ||
           (key.starts_with("train.") && key != "train.device");
}

void require_unchanged_files(const RunSpec& spec) {
    each_table(spec, [](const std::string& table, const Settings& settings, const Options& options,
                        const Plugin* /*plugin*/) {
        for (const Option& option : options) {
            if (!option.is_path) continue;
            for (const std::string& file : texts_in(settings.entries().at(option.name).value)) {
                if (!changed_since_first_checksum(content_of(key_in(table, option.name), file)) &&
                    !changed_since_first_checksum(twin_for(option, settings, file)))
                    continue;
                throw InputError(
                    fmt::format("{} ({}.{}) has changed since this command started; restore it and "
                                "run the same command again, or choose another --out",
                                file, table, option.name));
            }
        }
    });
}

std::string unquoted(const std::string& toml) {
    if (!toml.starts_with('"')) return toml;
    std::string text;
    for (std::size_t at = 1; at + 1 < toml.size(); ++at) {
        if (toml[at] == '\\' && toml[at + 1] != 'u') ++at;
        text += toml[at];
    }
    return text;
}

}  // namespace tomnn::host
