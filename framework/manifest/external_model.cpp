#include "manifest/external_model.hpp"

namespace tomnn::host {

Component ExternalModelSpec::component() const {
    static const Plugin plugin{
        .name = std::string(external_plugin),
        .kind = "model",
        .summary = {},
        .file = {},
        .label = "the external model",
        .factories = {},
        .options = {Option::text("source", "", ""), Option::text("template", "", ""),
                    Option::integer("shots", 0, ""), Option::flag("chat", false, ""),
                    Option::text("url", "", ""), Option::text("request", "", "")}};
    Settings settings("model", plugin.options);
    for (const auto& [name, value] : std::map<std::string, Value>{{"plugin", plugin.name},
                                                                  {"source", source},
                                                                  {"template", prompt_template},
                                                                  {"shots", shots},
                                                                  {"chat", chat},
                                                                  {"url", url},
                                                                  {"request", request}}) {
        settings.set(name, value, "the command line");
    }
    return {&plugin, settings};
}

bool is_for_own_models(const std::string& key) {
    const std::string table = key.substr(0, key.find('.'));
    return (table == "model" || table == "vocabulary" || table == "train") &&
           key != "train.device" && key != "vocabulary.answers";
}

}  // namespace tomnn::host
