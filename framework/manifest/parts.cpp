#include "manifest/parts.hpp"

#include <fmt/format.h>

#include "loader/python_parts.hpp"
#include "manifest/run_spec.hpp"

namespace tomnn::host {
namespace {

const Plugin& made_from(const Json& recipe, const std::string& key, const Entry& entry) {
    try {
        return python_plugin(recipe);
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}: {}", entry.origin, key, error.what()));
    }
}

/// Null if none of the mixers is Python's.
const Plugin* stack_with(const std::string& key, Entry& entry) {
    auto* names = entry.value ? std::get_if<std::vector<std::string>>(&*entry.value) : nullptr;
    if (names == nullptr) return nullptr;
    std::vector<std::string> references;
    for (std::string& name : *names) {
        if (!is_python_reference(name)) continue;
        name = anchored(name, entry.folder);
        if (std::ranges::count(references, name) == 0) references.push_back(name);
    }
    if (references.empty()) return nullptr;
    return &made_from({{"reference", "stack"}, {"mixers", references}}, key, entry);
}

const Plugin* transformers_with(const std::string& key, Entry& entry) {
    auto* name = entry.value ? std::get_if<std::string>(&*entry.value) : nullptr;
    if (name == nullptr || name->empty()) return nullptr;
    if (std::error_code error; fs::is_directory(entry.folder / *name, error))
        entry.bare_word = *name = fs::canonical(entry.folder / *name);
    return &made_from({{"reference", transformers_plugin}, {"pretrained", *name}}, key, entry);
}

}  // namespace

const Plugin* with_parts(const Plugin* plugin, Keys& keys, const std::string& table) {
    const bool is_stack = plugin->name == "stack" && plugin->build.empty();
    const bool is_transformers = plugin->name == transformers_plugin && !plugin->recipe.is_null();
    const auto given = keys.find(key_in(table, is_stack ? "mixers" : "pretrained"));
    if (given == keys.end() || !(is_stack || is_transformers)) return plugin;
    const Plugin* whole = (is_stack ? stack_with : transformers_with)(given->first, given->second);
    return whole != nullptr ? whole : plugin;
}

std::vector<std::string> keys_of_python_mixers(const Axis& values) {
    const auto lists = values.find("model.mixers");
    if (lists == values.end()) return {};
    std::vector<std::string> keys;
    for (Entry entry : lists->second) {
        const Plugin* stack = stack_with(lists->first, entry);
        if (stack == nullptr) continue;
        for (const Option& option : stack->options) keys.push_back("model." + option.name);
    }
    return keys;
}

}  // namespace tomnn::host
