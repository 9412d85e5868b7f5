#include "loader/description.hpp"

namespace tomnn::host {
namespace {

/// Calls visit(name, member) for those members of an option that are plain JSON.
template <class Declared, class Visit>
void each_plain_member(Declared& option, const Visit& visit) {
    visit("name", option.name);
    visit("help", option.help);
    visit("minimum", option.minimum);
    visit("maximum", option.maximum);
    visit("choices", option.choices);
    visit("is_path", option.is_path);
    visit("takes_list_too", option.takes_list_too);
    visit("is_file_set", option.is_file_set);
    visit("twins_option", option.twins_option);
    visit("takes_none", option.takes_none);
    visit("takes_any_type", option.takes_any_type);
    visit("is_required", option.is_required);
    visit("is_table", option.is_table);
    visit("names_parts", option.names_parts);
}

}  // namespace

Json description_of(const Plugin& plugin) {
    Json options = Json::array();
    for (const Option& option : plugin.options) {
        if (option.sample) throw std::logic_error("only a Python class has options with a sample");
        Json& said = options.emplace_back(Json{{"type", option.default_value.index()},
                                               {"default", json_of(option.default_value)}});
        each_plain_member(option, [&](const char* name, const auto& value) { said[name] = value; });
    }
    return {{"name", plugin.name},
            {"kind", plugin.kind},
            {"summary", plugin.summary},
            {"options", options},
            {"test_time_options", plugin.test_time_options}};
}

Plugin described_plugin(const Json& description) {
    Plugin plugin{
        description.at("name"), description.at("kind"), description.at("summary"), "", "", {}, {}};
    description.at("test_time_options").get_to(plugin.test_time_options);
    for (const Json& said : description.at("options")) {
        Option& option = plugin.options.emplace_back();
        option.default_value = value_from_json(said.at("type"), said.at("default"));
        each_plain_member(option, [&](const char* name, auto& value) {
            if (!said.at(name).is_null()) said.at(name).get_to(value);  // an infinite end is null
        });
    }
    return plugin;
}

}  // namespace tomnn::host
