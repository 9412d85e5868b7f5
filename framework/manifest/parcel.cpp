#include "manifest/parcel.hpp"

#include <fmt/format.h>

#include <set>

namespace tomnn::host {
namespace {

Json parcel_of(const Settings& settings) {
    Json entries = Json::array();
    for (const auto& [name, entry] : settings.entries()) {
        entries.push_back(
            Json::array({name, entry.value.index(), json_of(entry.value), entry.origin}));
    }
    return Json::array({settings.table(), std::move(entries)});
}

template <std::size_t Type = 0>
Value value_in(std::size_t type, const Json& json) {
    if constexpr (Type + 1 < std::variant_size_v<Value>) {
        if (type != Type) return value_in<Type + 1>(type, json);
    }
    return json.get<std::variant_alternative_t<Type, Value>>();
}

Settings settings_in(const Json& parcel) {
    Settings settings(parcel.at(0), {});
    for (const Json& entry : parcel.at(1))
        settings.set(entry.at(0), value_in(entry.at(1), entry.at(2)), entry.at(3));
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
            {"data_version", spec.data_version}};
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
    spec.data_version = parcel.at("data_version");
    return spec;
}

}  // namespace tomnn::host
