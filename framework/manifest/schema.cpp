#include "manifest/schema.hpp"

#include <array>
#include <cmath>

#include "manifest/host_options.hpp"

namespace tomnn::host {
namespace {

Json option_schema(const Option& option) {
    constexpr std::array<const char*, std::variant_size_v<Value>> types{
        "boolean", "integer", "number", "string", "integer", "number", "string"};
    Json item{{"type", types[option.default_value.index()]}};
    if (std::isfinite(option.minimum)) item["minimum"] = option.minimum;
    if (std::isfinite(option.maximum)) item["maximum"] = option.maximum;
    if (!option.choices.empty()) item[option.names_parts ? "examples" : "enum"] = option.choices;
    const Json preset = json_of(option.default_value);
    Json schema = preset.is_array() ? Json{{"type", "array"}, {"items", item}} : item;
    if (preset.is_array() && option.is_path) schema["type"] = Json::array({"array", "string"});
    if (option.takes_list_too) schema["type"] = Json::array({"string", "array"});
    schema["description"] = option.help;
    schema["default"] = preset;
    return schema;
}

Json table_schema(const Options& options) {
    Json schema{
        {"type", "object"}, {"properties", Json::object()}, {"additionalProperties", false}};
    for (const Option& option : options) schema["properties"][option.name] = option_schema(option);
    return schema;
}

/// `hosts` are the options that stand beside any plugin's own.
Json component_schema(const std::string& kind, const std::vector<const Plugin*>& plugins,
                      const Options& hosts = {}) {
    Json names = Json::array();
    Json cases = Json::array();
    Json offered =
        table_schema(hosts)["properties"];  // for completion where the plugin is inherited
    for (const Plugin* plugin : plugins) {
        if (plugin->kind != kind) continue;
        Json table = table_schema(plugin->options);
        for (const Option& option : hosts)
            table["properties"].emplace(option.name, option_schema(option));
        table["properties"]["plugin"] = {{"description", plugin->summary}};
        const Json chosen{{"properties", {{"plugin", {{"const", plugin->name}}}}},
                          {"required", Json::array({"plugin"})}};
        names.push_back(plugin->name);
        cases.push_back({{"if", chosen}, {"then", table}});
        for (const Option& option : plugin->options) {
            offered.emplace(option.name, Json{{"description", option.help}});
        }
    }
    offered["plugin"] = {{"type", "string"},
                         {"description", "The name of a " + kind +
                                             " plugin, the path of its library, or FILE.py:CLASS."},
                         {"examples", names}};
    Json schema{{"type", "object"}, {"properties", offered}};
    if (!cases.empty()) schema["allOf"] = cases;
    return schema;
}

}  // namespace

Json manifest_schema(const std::vector<const Plugin*>& plugins) {
    Json schema{{"$schema", "http://json-schema.org/draft-07/schema#"},
                {"title", "tomnn manifest"}};
    for (const auto& [name, options] : host_tables()) {
        if (name.empty()) {
            schema.update(table_schema(options));
        } else {
            schema["properties"][name] = table_schema(options);
        }
    }
    Json& properties = schema["properties"];
    const Json one_or_more = Json::array({"string", "array"});
    properties["extends"] = {
        {"type", one_or_more},
        {"items", {{"type", "string"}}},
        {"description", "A manifest to start from, or a list in which later ones win."}};
    properties["variant"]["type"] = one_or_more;
    properties["variants"] = {
        {"type", "object"},
        {"description", "Named sets of changes to this manifest, each of which is run."},
        {"additionalProperties", {{"type", "object"}}}};
    properties["task"] = component_schema("task", plugins);
    const Json task{{"anyOf", Json::array({component_schema("task", plugins, mixture_options()),
                                           Json{{"type", "string"}}})}};
    properties["tasks"] = {
        {"type", "array"}, {"description", "A mixture, in place of [task]."}, {"items", task}};
    properties["model"] = component_schema("model", plugins, sizing_options());
    const Json evaluator{
        {"anyOf", Json::array({component_schema("evaluator", plugins), Json{{"type", "string"}}})}};
    properties["evaluators"] = {{"type", "array"}, {"items", evaluator}};
    const Json values{{"type", Json::array({"array", "object"})}, {"minItems", 1}};
    properties["sweep"] = {
        {"type", "array"},
        {"description", "Axes, which cross. The keys of one axis move together."},
        {"items", {{"type", "object"}, {"additionalProperties", values}}}};
    properties["tune"] = table_schema(tune_options());
    properties["tune"]["description"] = "Values to choose among on validation, for each setting.";
    properties["tune"]["additionalProperties"] = values;
    properties["card"] = table_schema(
        {Option::path("results", "The card.json that has the scores of the baselines.")});
    properties["card"]["description"] =
        "Gives the report a card, which sets the model beside baselines.";
    properties["card"]["properties"]["baselines"] = {
        {"type", "object"},
        {"description", "By name, what stands in the place of [model]."},
        {"additionalProperties", {{"type", "object"}}}};
    properties["stages"] = {
        {"type", "array"},
        {"description", "Overrides of runs that each start from the weights of the one before."},
        {"items", {{"type", "object"}}}};
    return schema;
}

}  // namespace tomnn::host
