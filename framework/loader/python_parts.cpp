#include "loader/python_parts.hpp"

#include "system/plugin_call.hpp"
#include "system/python.hpp"

namespace tomnn::host {
namespace {

Plugin (*python_loader)(const Json&) = nullptr;

}  // namespace

bool is_python_reference(std::string_view reference) {
    const std::string_view last = reference.substr(reference.rfind('/') + 1);
    return last.ends_with(".py") || (last.find(':') != last.npos && !last.ends_with(".so"));
}

std::string anchored(const std::string& reference, const fs::path& folder) {
    const std::string module = reference.substr(0, reference.rfind(':'));
    const std::string top = module.substr(0, module.find('.'));
    std::error_code error;
    const bool local = module.ends_with(".py") || module.find('/') != std::string::npos ||
                       fs::is_directory(folder / top, error) ||
                       fs::exists(folder / (top + ".py"), error);
    return local ? fs::absolute(folder / reference).lexically_normal().string() : reference;
}

Value without_folders(Value value) {
    const auto shorten = [](std::string& text) {
        if (text.starts_with('/')) text = fs::path(text).filename();
    };
    if (auto* one = std::get_if<std::string>(&value)) shorten(*one);
    if (auto* many = std::get_if<std::vector<std::string>>(&value))
        std::ranges::for_each(*many, shorten);
    return value;
}

const Plugin& python_plugin(const Json& recipe) {
    if (python_loader == nullptr) restart_in_python();
    python_process().has_parts = true;
    static auto& loaded = *new std::map<std::string, Plugin>;  // for good, as libraries are
    const std::string key = dump(recipe);
    if (const auto found = loaded.find(key); found != loaded.end()) return found->second;
    Plugin plugin = call_plugin(
        "plugin " + recipe.at("reference").get<std::string>(), "being loaded",
        [&] { return python_loader(recipe); }, 2);
    plugin.recipe = recipe;
    return loaded.emplace(key, std::move(plugin)).first->second;
}

void set_python_loader(Plugin (*load)(const Json&)) { python_loader = load; }

}  // namespace tomnn::host
