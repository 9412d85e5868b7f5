#include "manifest/resolve.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "loader/python_parts.hpp"
#include "manifest/card.hpp"
#include "manifest/parts.hpp"
#include "manifest/values.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

/// Takes the keys of one run table by table. Whatever is left at the end is unknown.
class Resolver {
  public:
    explicit Resolver(const Manifest& manifest) : keys_(manifest.keys), file_(manifest.file) {}
    Resolver(const Manifest& manifest, OtherPlugins others)
        : keys_(manifest.keys),
          replaced_(manifest.replaced_plugins),
          others_(std::move(others)),
          file_(manifest.file) {}

    Component task_alone() {
        folders_ = plugin_folders(take("", host_tables()[0].second, file_).texts("plugin_path"));
        return task();
    }

    /// `model` is null for the manifest's own.
    RunSpec without_task(const Component* model = nullptr) {
        choose_steps_or_epochs();
        RunSpec spec;
        for (const auto& [name, options] : host_tables()) {
            Settings table = take(name, options, file_);
            if (name.empty() && table.text("name").empty()) {
                table.set("name", fs::path(file_).stem().string(), file_);
            }
            spec.adopt(table);
        }
        folders_ = plugin_folders(spec.top.plugin_path);
        spec.model = model != nullptr ? *model : component("model", "model");
        const auto is_plugins_own = [&](const Option& option) {
            return spec.model.settings.entries().contains(option.name);
        };
        if (model == nullptr && std::ranges::none_of(sizing_options(), is_plugins_own))
            spec.sizing = take("model", sizing_options(), file_);
        return spec;
    }

    RunSpec run(const Component* model) {
        RunSpec spec = without_task(model);
        spec.task = task();
        take("tune", tune_options(), file_);
        std::erase_if(keys_, [](const auto& item) {
            return is_card_key(item.first) && !item.second.of_variant;
        });
        if (!has_table("evaluators.0")) {
            keys_["evaluators.0.plugin"] = {"accuracy", "text", file_, {}};
        }
        for (int number = 0; has_table(fmt::format("evaluators.{}", number)); ++number) {
            const Component next = component(fmt::format("evaluators.{}", number), "evaluator");
            if (std::ranges::any_of(spec.evaluators, [&](const Component& other) {
                    return other.plugin->name == next.plugin->name;
                })) {
                next.settings.reject("plugin", "is listed twice; remove one");
            }
            spec.evaluators.push_back(next);
        }
        reject_rest();
        for (const auto& [key, entry] : left_out_) {
            if (!key.starts_with("model.")) continue;
            spec.left_out[key] = fmt::format("{}: {} is left out for {}, which has no such option",
                                             entry.origin, key, spec.model.plugin->name);
        }
        return spec;
    }

    Settings take(const std::string& table, const Options& options, const std::string& origin) {
        Settings settings(table, options, origin);
        if (const auto whole = keys_.find(table);
            whole != keys_.end() && whole->second.type == "a table") {
            keys_.erase(whole);
        }
        for (const Option& option : options) {
            const std::string& key = known_.emplace_back(key_in(table, option.name));
            if (option.is_table) {
                take_members(option, settings);
            } else if (const auto given = keys_.extract(key)) {
                settings.set(option.name, checked_value(option, key, given.mapped()),
                             given.mapped().origin);
            } else if (option.is_required) {
                throw InputError(fmt::format("{}: {} is missing, and has no default; give it {}",
                                             origin, key, type_of(option)));
            }
        }
        return settings;
    }

    void reject_rest() {
        for (const std::string& key : of_other_runs_) left_out_.insert(keys_.extract(key));
        if (!keys_.empty()) reject_unknown(keys_.begin()->first, keys_.begin()->second, known_);
    }

  private:
    /// Those of the manifest's keys that set `option` in `table`.
    std::vector<std::string> keys_of(const Option& option, const std::string& table) const {
        std::vector<std::string> keys{key_in(table, option.name)};
        if (!option.is_table) return keys;
        for (const auto& [key, entry] : keys_) {
            if (key.starts_with(keys[0] + ".")) keys.push_back(key);
        }
        return keys;
    }

    void take_members(const Option& option, Settings& settings) {
        const std::vector<std::string> keys = keys_of(option, settings.table());
        if (const auto whole = keys_.extract(keys[0]); whole && whole.mapped().type != "a table") {
            throw InputError(fmt::format("{}: {} is {}; it needs a table, such as {{ size = 1 }}",
                                         whole.mapped().origin, keys[0], whole.mapped().type));
        }
        Option any = Option::text("", "", "");
        any.takes_any_type = true;
        std::vector<std::string> names;
        for (const std::string& key : std::span(keys).subspan(1)) {
            if (!std::ranges::all_of(
                    key, [](char byte) { return byte == '.' || (byte > 0 && is_word_byte(byte)); }))
                continue;  // and so it is unknown
            const Entry entry = keys_.extract(key).mapped();
            const std::string& name = names.emplace_back(key.substr(keys[0].size() + 1));
            settings.set(option.name + "." + name, checked_value(any, key, entry), entry.origin);
            settings.set(option.name, names, entry.origin);
        }
    }

    bool has_table(const std::string& table) const {
        const auto next = keys_.lower_bound(table + ".");
        return next != keys_.end() && next->first.starts_with(table + ".");
    }

    void choose_steps_or_epochs() {
        const auto steps = keys_.find("train.steps");
        const auto epochs = keys_.find("train.epochs");
        const auto is_zero = [](const Entry& entry) {
            return entry.value == Value(0.0) || entry.value == Value(std::int64_t{0});
        };
        if (epochs == keys_.end() || is_zero(epochs->second)) return;
        if (steps != keys_.end() && steps->second.layer > epochs->second.layer) {
            keys_.erase(epochs);
        } else if (steps == keys_.end() || steps->second.layer < epochs->second.layer ||
                   is_zero(steps->second)) {
            keys_["train.steps"] = {std::int64_t{0}, "a whole number", epochs->second.origin, {}};
        } else {
            throw InputError(
                fmt::format("{}: train.epochs and train.steps ({}) are both set; keep one",
                            epochs->second.origin, steps->second.origin));
        }
    }

    std::pair<const Plugin*, std::string> plugin_of(const std::string& key, const Entry& entry,
                                                    const std::string& kind) const {
        auto reference =
            std::get<std::string>(checked_value(Option::text("plugin", "name", ""), key, entry));
        if (is_python_reference(reference)) {
            reference = anchored(reference, entry.folder);
        } else if (is_plugin_path(reference)) {
            reference = (entry.folder / reference).lexically_normal().string();
        }
        try {
            return {&find_plugin(reference, kind, folders_), reference};
        } catch (const InputError& error) {
            throw InputError(fmt::format("{}: {}: {}", entry.origin, key, error.what()));
        }
    }

    [[noreturn]] void reject_missing(const std::string& table, const std::string& key) const {
        for (const auto& [other, entry] : keys_) {  // the usual cause is a misspelt name
            const bool near =
                other == table || other.starts_with(table + ".pl") ||
                (other.ends_with(".plugin") && !other.starts_with("evaluators.") &&
                 !other.starts_with("tasks.") && other != "task.plugin" && other != "model.plugin");
            if (near && entry.type != "a table") reject_unknown(other, entry, {key});
        }
        const std::string& origin =
            has_table(table) ? keys_.lower_bound(table + ".")->second.origin : file_;
        throw InputError(
            fmt::format("{}: {} is missing; add plugin = \"NAME\" to that table. 'tomnn plugins' "
                        "lists the names",
                        origin, key));
    }

    Component task() {
        if (!has_table("tasks.0")) return component("task", "task");
        if (const auto single = keys_.find("task.plugin"); single != keys_.end()) {
            throw InputError(single->second.origin +
                             ": there are both [task] and [[tasks]]; keep one");
        }
        std::vector<Component> tasks;
        while (has_table(fmt::format("tasks.{}", tasks.size()))) tasks.push_back(next_task(tasks));
        const std::string origin = tasks[0].settings.entries().at("plugin").origin;
        return mixture_of(std::move(tasks), origin);
    }

    /// Its keys go by its name, as tasks.lookup.weight, which wins over the same by its number.
    Component next_task(const std::vector<Component>& earlier) {
        const std::string numbered = fmt::format("tasks.{}", earlier.size());
        const auto given = keys_.find(numbered + ".plugin");
        if (given == keys_.end()) reject_missing(numbered, numbered + ".plugin");
        Settings naming = take(numbered, {mixture_options()[0]}, given->second.origin);
        if (naming.text("name").empty()) {
            const std::string& plugin = plugin_of(given->first, given->second, "task").first->name;
            naming.set("name", plugin.substr(plugin.rfind(':') + 1), given->second.origin);
        }
        const std::string& name = naming.text("name");
        if (!std::ranges::all_of(name, is_name_byte) ||
            name.find_first_not_of("0123456789") == name.npos)
            naming.reject("name", "must be letters, digits, '_' and '-', and not a number");
        if (std::ranges::count(earlier, name, &Component::name) > 0)
            naming.reject("name", "is that of two tasks; give each a name of its own");
        const std::string table = "tasks." + name;
        while (has_table(numbered)) {
            auto entry = keys_.extract(keys_.lower_bound(numbered + "."));
            entry.key().replace(0, numbered.size(), table);
            keys_.insert(std::move(entry));
        }
        const double weight = take(table, {mixture_options()[1]}, file_).number("weight");
        Component task = component(table, "task");
        for (const Option& own : mixture_options()) {
            if (task.settings.entries().contains(own.name))
                task.settings.reject(
                    "plugin",
                    fmt::format("has an option {}, which [[tasks]] needs for itself; rename it",
                                own.name));
        }
        task.weight = weight;
        return task;
    }

    Component component(const std::string& table, const std::string& kind) {
        const std::string& key = known_.emplace_back(table + ".plugin");
        const auto entry = keys_.extract(key);
        if (!entry) reject_missing(table, key);
        auto [plugin, reference] = plugin_of(key, entry.mapped(), kind);
        if (kind == "model") plugin = with_parts(plugin, keys_, table);
        if (kind == "evaluator") adopt_named_keys(table, *plugin);
        Component part{plugin, take(table, plugin->options, entry.mapped().origin)};
        part.settings.set("plugin", reference, entry.mapped().origin);
        drop_options_of_replaced(table, kind, entry.mapped().layer);
        for (const std::string& other : keys_of_plugins(others_.swept, table, kind))
            of_other_runs_.insert(other);
        // A variant's own keys must fit its own plugin.
        for (const std::string& other : keys_of_plugins(others_.of_variants, table, kind)) {
            if (!keys_.contains(other) || !keys_.at(other).of_variant) of_other_runs_.insert(other);
        }
        return part;
    }

    /// The keys of the options of those `plugins` that stand in `table`.
    std::vector<std::string> keys_of_plugins(const Axis& plugins, const std::string& table,
                                             const std::string& kind) const {
        std::vector<std::string> keys;
        if (kind == "model") keys = keys_of_python_mixers(plugins);
        const auto named = plugins.find(table + ".plugin");
        if (named == plugins.end()) return keys;
        for (const Entry& entry : named->second) {
            const Plugin& plugin = *plugin_of(named->first, entry, kind).first;
            for (const Option& option : plugin.options) {
                std::ranges::move(keys_of(option, table), std::back_inserter(keys));
                if (kind == "evaluator")
                    keys.push_back(fmt::format("evaluators.{}.{}", plugin.name, option.name));
            }
        }
        return keys;
    }

    /// An evaluator's option may be given by its name, as evaluators.probe.scenes.
    void adopt_named_keys(const std::string& table, const Plugin& plugin) {
        for (const Option& option : plugin.options) {
            const std::string& named =
                known_.emplace_back(fmt::format("evaluators.{}.{}", plugin.name, option.name));
            if (auto entry = keys_.extract(named)) {
                keys_[table + "." + option.name] = std::move(entry.mapped());
            }
        }
    }

    /// When a plugin is swapped for another, the options that only the first one has go with it.
    void drop_options_of_replaced(const std::string& table, const std::string& kind, int layer) {
        const auto [first, last] = replaced_.equal_range(table + ".plugin");
        for (auto old = first; old != last && has_table(table); ++old) {
            for (const Option& option : plugin_of(old->first, old->second, kind).first->options) {
                for (const std::string& key : keys_of(option, table)) {
                    const auto left = keys_.find(key);
                    if (left != keys_.end() &&
                        (left->second.layer < layer || left->second.layer <= old->second.layer)) {
                        left_out_.insert(keys_.extract(left));
                    }
                }
            }
        }
    }

    Keys keys_, left_out_;
    std::multimap<std::string, Entry> replaced_;
    OtherPlugins others_;
    std::set<std::string> of_other_runs_;
    std::string file_;
    std::vector<fs::path> folders_;
    std::vector<std::string> known_{"extends"};
};

}  // namespace

RunSpec resolve_run(const Manifest& manifest, const OtherPlugins& others, const Component* model) {
    return Resolver(manifest, others).run(model);
}

RunSpec resolve_model(const Manifest& manifest) { return Resolver(manifest).without_task(); }

Settings resolve_tuning(const Manifest& manifest) {
    return Resolver(manifest).take("tune", tune_options(), manifest.file);
}

Component resolve_task(const Manifest& manifest) { return Resolver(manifest).task_alone(); }

Component configured(const Plugin& plugin, const std::vector<std::string>& overrides) {
    Manifest manifest = load_manifest("/dev/null", overrides);
    const Plugin* whole = with_parts(&plugin, manifest.keys, "");
    Resolver resolver(manifest);
    Settings settings = resolver.take("", whole->options, whole->name);
    resolver.reject_rest();
    return {whole, settings};
}

}  // namespace tomnn::host
