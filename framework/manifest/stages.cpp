#include "manifest/stages.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tomnn::host {

void check_stages(const Manifest& manifest, const std::set<std::string>& swept) {
    static const std::set<std::string> of_all{"name",  "seed",   "plugin_path", "extends",
                                              "sweep", "stages", "stage",       "variant"};
    for (std::size_t number = 0; number < manifest.stages.size(); ++number) {
        for (const auto& [key, entry] : manifest.stages[number].keys) {
            if (of_all.contains(key) || key.starts_with("tune.") ||
                (key == start_key && number > 0)) {
                throw InputError(fmt::format("{}: a stage cannot set {}; set it outside [[stages]]",
                                             entry.origin, key));
            }
            const bool ends_sweep = number + 1 == manifest.stages.size() ||
                                    (number > 0 && !manifest.stages[number - 1].keys.contains(key));
            const bool tuned = manifest.tune.contains(key);
            if ((swept.contains(key) || tuned) && ends_sweep) {
                throw InputError(fmt::format(
                    "{}: {} is {}, so only the first stages can fix it, and not all of them; "
                    "take it out of this stage or of {}",
                    entry.origin, key, tuned ? "tuned" : "swept", tuned ? "[tune]" : "the sweep"));
            }
        }
    }
}

Keys keys_of_stage(const Manifest& manifest, std::size_t number, Keys keys,
                   std::multimap<std::string, Entry>& replaced) {
    const Overrides& stage = manifest.stages[number];
    for (const char* key : {"task.plugin", "model.plugin"}) {
        if (stage.keys.contains(key) && keys.contains(key)) replaced.emplace(key, keys.at(key));
    }
    stage.make_room_in(keys);
    keys.insert(stage.keys.begin(), stage.keys.end());
    if (number > 0) keys.erase(start_key);
    keys["stage"] = {static_cast<std::int64_t>(number + 1),
                     "a whole number",
                     fmt::format("{}: stage {}", manifest.file.string(), number + 1),
                     {}};
    return keys;
}

std::string lineage_of(const RunSpec& spec) {
    Description print = fingerprint(spec);
    const Description defaults = defaults_of(spec);
    // Without the defaults it stays the same when options are added. Builds are compared by
    // themselves, since an upgrade may change them.
    std::erase_if(print, [&](const auto& item) {
        const auto& [key, value] = item;
        const bool counts = is_task_key(key) || key == "model.plugin" ||
                            (shapes_weights(key) && key != "seed" && key != "variant");
        return !counts || key.ends_with(build_ending) ||
               (defaults.contains(key) && defaults.at(key) == value);
    });
    return fmt::format("stage {} of {:08x}", spec.top.stage,
                       hash_of(fmt::format("{}", print)) >> 32);
}

void require_same_model(const RunSpec& spec, const Description& earlier, const std::string& name) {
    const auto require = [&](const Settings& settings, const std::string& option,
                             const std::string& value) {
        const auto then = earlier.find(key_in(settings.table(), option));
        if (then == earlier.end() || then->second == value) return;
        settings.reject(
            option,
            fmt::format("differs from the {} of {}, whose weights this run starts from; keep that",
                        then->second, name));
    };
    std::vector<std::string> free = spec.model.plugin->test_time_options;
    free.insert(free.end(), {"initialization", "dropout", "positions"});
    require(spec.model.settings, "plugin", to_toml(spec.model.plugin->name));
    for (const Option& option : spec.model.plugin->options) {
        if (option.is_path || std::ranges::count(free, option.name) > 0) continue;
        require(spec.model.settings, option.name,
                described(option, spec.model.settings.entries().at(option.name).value));
    }
    if (spec.sizing) require(*spec.sizing, "parameters", to_toml(spec.wanted_parameters()));
    require(spec.vocabulary.given, "phrases", to_toml(spec.vocabulary.phrases));
    require(spec.vocabulary.given, "digits", to_toml(spec.vocabulary.digits));
}

}  // namespace tomnn::host
