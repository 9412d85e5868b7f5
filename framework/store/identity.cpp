#include "store/identity.hpp"

#include <algorithm>

#include "loader/python_parts.hpp"
#include "manifest/external_model.hpp"
#include "store/folder.hpp"
#include "store/migrate.hpp"

namespace tomnn::host {
namespace {

std::string value_or_nothing(const Description& description, const std::string& key) {
    return description.contains(key) ? description.at(key) : "";
}

void assume_default(Identity& identity, const std::string& key, const std::string& value) {
    identity.settings.emplace(key, value_or_nothing(identity.fingerprint, key).empty()
                                       ? value
                                       : identity.fingerprint.at(key));
    if (key != "name" && key != "plugin_path") identity.fingerprint.emplace(key, value);
}

}  // namespace

void Identity::complete_from(const Identity& newer) {
    constexpr std::string_view evaluators = "evaluators.";
    for (const auto& [key, value] : newer.defaults) {
        const std::string table = key.substr(0, key.rfind('.'));
        const bool same_plugin =
            table.starts_with(evaluators)
                ? value_or_nothing(fingerprint, "evaluators")
                          .find(to_toml(table.substr(evaluators.size()))) != std::string::npos
                : value_or_nothing(fingerprint, table + ".plugin") ==
                      value_or_nothing(newer.fingerprint, table + ".plugin");
        if (!same_plugin) continue;
        assume_default(*this, key, value);
        defaults.emplace(key, value);
    }
}

void Identity::add_training(const Identity& trained, const std::vector<std::string>& test_time,
                            std::optional<std::int64_t> step) {
    Identity whole = trained;
    whole.complete_from(*this);
    for (const auto part : {&Identity::settings, &Identity::fingerprint, &Identity::defaults}) {
        for (const auto& [key, value] : whole.*part) {
            const bool may_differ =
                is_task_key(key) ||
                (key.starts_with("model.") &&
                 std::ranges::count(test_time, key.substr(key.find('.') + 1)) > 0);
            if (may_differ) (this->*part)[std::string(trained_prefix) + key] = value;
        }
    }
    for (const auto part : {&Identity::settings, &Identity::fingerprint}) {
        (this->*part)[start_key] = (whole.*part).at(start_key);  // it may be gone by now
    }
    const std::string key = std::string(trained_prefix) + "step";
    defaults[key] = to_toml(std::string("last"));
    settings[key] = fingerprint[key] = step ? to_toml(*step) : defaults[key];
}

bool Identity::has_external_model() const {
    return unquoted(value_or_nothing(fingerprint, "model.plugin")) == external_plugin;
}

std::string Identity::plugins() const {
    std::string names;
    for (const char* key :
         {"task.plugin", "model.plugin", "trained.task.plugin", "evaluators", "tasks"}) {
        names += value_or_nothing(fingerprint, key) + ";";
    }
    return names;
}

Description Identity::builds() const {
    Description found = fingerprint;
    std::erase_if(found, [](const auto& item) { return !item.first.ends_with(build_ending); });
    return found;
}

Rebuild rebuild_since(const Identity& stored, const std::string& table, const std::string& build) {
    const std::string then =
        unquoted(value_or_nothing(stored.fingerprint, table + std::string(build_ending)));
    if (then == build) return Rebuild::none;
    if (then.empty()) return records_builds(stored) ? Rebuild::edit : Rebuild::upgrade;
    if (then.starts_with(source_mark) || build.starts_with(source_mark)) {
        const auto source_of = [](std::string_view text) {
            return text.substr(0, text.find(" with "));
        };
        return source_of(then) == source_of(build) ? Rebuild::upgrade : Rebuild::edit;
    }
    const auto built_for = [](std::string_view text) { return text.substr(text.find(' ') + 1); };
    return build.empty() || built_for(then) == built_for(build) ? Rebuild::edit : Rebuild::upgrade;
}

std::map<std::string, std::string> Identity::files(const std::string& key) const {
    std::map<std::string, std::string> checksums;
    const std::string print = value_or_nothing(fingerprint, key);
    if (print.find(checksum_mark) == std::string::npos || !settings.contains(key)) return checksums;
    const auto paths = texts_in(parse_value(settings.at(key)).value_or(false));
    const auto marks = texts_in(parse_value(print).value_or(false));
    for (std::size_t at = 0; at < std::min(paths.size(), marks.size()); ++at) {
        if (marks[at].starts_with(checksum_mark)) {
            checksums[paths[at]] = marks[at].substr(checksum_mark.size());
        }
    }
    return checksums;
}

Identity identity_of(const RunSpec& spec) {
    return {describe(spec), fingerprint(spec), defaults_of(spec), spec.behaviour.data_version};
}

Json json_of(const Identity& identity) {
    Json json{{"format", folder_format},
              {"data_version", identity.data_version},
              {"settings", identity.settings},
              {"fingerprint", identity.fingerprint},
              {"defaults", identity.defaults}};
    if (!identity.weights.empty()) json["weights"] = identity.weights;
    return json;
}

Identity identity_from(const Json& stored) {
    const Json json = upgraded_identity(stored);
    Identity identity{json.at("settings"), json.at("fingerprint"), json.at("defaults"),
                      json.at("data_version"), json.value("weights", "")};
    for (const char* key : {"task.plugin", "model.plugin"}) json.at("fingerprint").at(key);
    for (const auto& [table, options] : host_tables()) {
        for (const Option& option : options) {
            assume_default(identity, key_in(table, option.name), to_toml(option.default_value));
        }
    }
    assume_default(identity, "evaluators", R"(["accuracy"])");
    return identity;
}

}  // namespace tomnn::host
