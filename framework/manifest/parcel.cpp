#include "manifest/parcel.hpp"

#include <fmt/format.h>

#include <set>

namespace tomnn::host {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Behaviour, data_version, arithmetic_version, unicode_word_breaks,
                                   line_break_tokens, validates_fair_questions_only,
                                   files_give_the_same_words)

namespace {

Json parcel_of(const Settings& settings) {
    Json entries = Json::array();
    for (const auto& [name, entry] : settings.entries()) {
        entries.push_back(Json{{"name", name},
                               {"type", entry.value.index()},
                               {"value", json_of(entry.value)},
                               {"origin", entry.origin}});
    }
    return {{"table", settings.table()}, {"entries", std::move(entries)}};
}

template <std::size_t Type = 0>
Value value_in(std::size_t type, const Json& json) {
    if constexpr (Type + 1 < std::variant_size_v<Value>) {
        if (type != Type) return value_in<Type + 1>(type, json);
    }
    return json.get<std::variant_alternative_t<Type, Value>>();
}

Settings settings_in(const Json& parcel) {
    Settings settings(parcel.at("table"), {});
    for (const Json& entry : parcel.at("entries"))
        settings.set(entry.at("name"), value_in(entry.at("type"), entry.at("value")),
                     entry.at("origin"));
    return settings;
}

}  // namespace

Json parcel_of(const Component& component) {
    checksum_of(component.plugin->file);  // for the worker to compare with
    return {{"file", component.plugin->file.string()}, {"settings", parcel_of(component.settings)}};
}

Json parcel_of(const RunSpec& spec) {
    Json tables = Json::array();
    for (const Settings* table : spec.tables()) tables.push_back(parcel_of(*table));
    Json evaluators = Json::array();
    for (const Component& evaluator : spec.evaluators) evaluators.push_back(parcel_of(evaluator));
    return {{"tables", std::move(tables)},
            {"task", parcel_of(spec.task)},
            {"model", parcel_of(spec.model)},
            {"evaluators", std::move(evaluators)},
            {"behaviour", spec.behaviour}};
}

Component component_in(const Json& parcel) {
    static std::set<std::string> loaded;
    const std::string file = parcel.at("file");
    if (!loaded.contains(file) && changed_since_first_checksum(file)) {
        throw std::runtime_error(fmt::format(
            "the plugin {} has changed since this command started; run the command again "
            "to go on with the new one, or choose another --out",
            file));
    }
    loaded.insert(file);
    return {&load_plugin(file), settings_in(parcel.at("settings"))};
}

RunSpec spec_in(const Json& parcel) {
    RunSpec spec;
    for (const Json& table : parcel.at("tables")) spec.adopt(settings_in(table));
    spec.task = component_in(parcel.at("task"));
    spec.model = component_in(parcel.at("model"));
    for (const Json& evaluator : parcel.at("evaluators"))
        spec.evaluators.push_back(component_in(evaluator));
    spec.behaviour = parcel.at("behaviour");
    return spec;
}

}  // namespace tomnn::host
