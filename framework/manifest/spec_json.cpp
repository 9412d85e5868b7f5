#include "manifest/spec_json.hpp"

#include <fmt/format.h>

#include <set>
#include "loader/python_parts.hpp"

namespace tomnn::host {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Behaviour, data_version, arithmetic_version, unicode_word_breaks,
                                   line_break_tokens, validates_fair_questions_only,
                                   files_give_the_same_words)

namespace {

Json to_json(const Settings& settings) {
    Json entries = Json::array();
    for (const auto& [name, entry] : settings.entries()) {
        entries.push_back(Json{{"name", name},
                               {"type", entry.value.index()},
                               {"value", json_of(entry.value)},
                               {"origin", entry.origin}});
    }
    return {{"table", settings.table()}, {"entries", std::move(entries)}};
}

Settings settings_from_json(const Json& message) {
    Settings settings(message.at("table"), {});
    for (const Json& entry : message.at("entries"))
        settings.set(entry.at("name"), value_from_json(entry.at("type"), entry.at("value")),
                     entry.at("origin"));
    return settings;
}

}  // namespace

Json to_json(const Component& component) {
    if (!component.tasks.empty()) {
        Json tasks = Json::array();
        for (const Component& task : component.tasks) tasks.push_back(to_json(task));
        return {{"tasks", tasks}, {"origin", component.settings.entries().at("plugin").origin}};
    }
    const Plugin& plugin = *component.plugin;
    checksum_of(plugin.file);  // for the worker to compare with
    return {{"file", plugin.file.string()},
            {"recipe", plugin.recipe},
            {"build", plugin.build},
            {"weight", component.weight},
            {"settings", to_json(component.settings)}};
}

Json to_json(const RunSpec& spec) {
    Json tables = Json::array();
    for (const Settings* table : spec.tables()) tables.push_back(to_json(*table));
    Json evaluators = Json::array();
    for (const Component& evaluator : spec.evaluators) evaluators.push_back(to_json(evaluator));
    return {{"tables", std::move(tables)},
            {"task", to_json(spec.task)},
            {"model", to_json(spec.model)},
            {"evaluators", std::move(evaluators)},
            {"sizing", spec.sizing ? to_json(*spec.sizing) : Json()},
            {"behaviour", spec.behaviour}};
}

Component component_from_json(const Json& message) {
    if (message.contains("tasks")) {
        std::vector<Component> tasks;
        std::ranges::transform(message["tasks"], std::back_inserter(tasks), component_from_json);
        return mixture_of(std::move(tasks), message.at("origin"));
    }
    static std::set<std::string> loaded;
    const std::string file = message.at("file");
    const Plugin* python =
        message.at("recipe").is_null() ? nullptr : &python_plugin(message.at("recipe"));
    if (python != nullptr ? python->build != message.at("build").get<std::string>()
                          : !loaded.contains(file) && changed_since_first_checksum(file)) {
        throw std::runtime_error(fmt::format(
            "the plugin {} has changed since this command started; run the command again "
            "to go on with the new one, or choose another --out",
            file));
    }
    loaded.insert(file);
    return {python != nullptr ? python : &load_plugin(file),
            settings_from_json(message.at("settings")),
            {},
            message.at("weight")};
}

RunSpec spec_from_json(const Json& message) {
    RunSpec spec;
    for (const Json& table : message.at("tables")) spec.adopt(settings_from_json(table));
    spec.task = component_from_json(message.at("task"));
    spec.model = component_from_json(message.at("model"));
    for (const Json& evaluator : message.at("evaluators"))
        spec.evaluators.push_back(component_from_json(evaluator));
    if (!message.at("sizing").is_null()) spec.sizing = settings_from_json(message["sizing"]);
    spec.behaviour = message.at("behaviour");
    return spec;
}

}  // namespace tomnn::host
