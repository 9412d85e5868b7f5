#include "manifest/layer_toml.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tomnn::host {
namespace {

std::string assignment(const std::string& key, const std::string& value) {
    return fmt::format("{} = {}", key.find('.') == key.npos ? key : to_toml(key), value);
}

struct LayerWriter {
    const Spelling& spelling;

    std::string value_of(const std::string& key, const Entry& entry) const {
        return entry.value || !entry.bare_word.empty() ? to_toml(spelling(key, entry)) : "{}";
    }

    std::vector<std::string> assignments(const Overrides& overrides) const {
        std::vector<std::string> all;
        all.reserve(overrides.replaced_lists.size() + overrides.keys.size());
        for (const std::string& list : overrides.replaced_lists) all.push_back(list + " = []");
        for (const auto& [key, entry] : overrides.keys)
            all.push_back(assignment(key, value_of(key, entry)));
        return all;
    }

    std::vector<std::string> assignments(const Axis& axis, const std::string& prefix = "") const {
        std::vector<std::string> all;
        for (const auto& [key, entries] : axis) {
            std::vector<std::string> values;
            values.reserve(entries.size());
            for (const Entry& entry : entries) values.push_back(value_of(key, entry));
            all.push_back(assignment(prefix + key, fmt::format("[{}]", fmt::join(values, ", "))));
        }
        return all;
    }

    template <class Table>
    std::string list_of(const char* name, const std::optional<std::vector<Table>>& tables) const {
        if (!tables) return "";
        std::string text = fmt::format("{} = [\n", name);
        for (const Table& table : *tables)
            text += fmt::format("  {{ {} }},\n", fmt::join(assignments(table), ", "));
        return text + "]\n";
    }

    std::string text_of(const Layer& layer) const {
        std::string text;
        for (const std::string& line : assignments(layer)) text += line + "\n";
        if (layer.drops_tune) text += "tune = {}\n";
        for (const std::string& line : assignments(layer.tune, "tune.")) text += line + "\n";
        text += list_of("sweep", layer.sweep) + list_of("stages", layer.stages);
        if (layer.drops_variants) text += "variants = {}\n";
        for (const Layer& variant : layer.variants)
            text += fmt::format("\n[variants.{}]\n{}", to_toml(variant.name), text_of(variant));
        return text;
    }
};

}  // namespace

std::string toml_of(const Layer& layer, const Spelling& spelling) {
    return LayerWriter{spelling}.text_of(layer);
}

}  // namespace tomnn::host
