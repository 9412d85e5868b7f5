#include "manifest/card.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "manifest/values.hpp"
#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

void drop_model(Layer& layer) {
    const auto goes = [](const auto& item) {
        return is_card_key(item.first) ||
               (item.first.starts_with("model.") && item.first != "model.parameters");
    };
    std::erase_if(layer.keys, goes);
    std::erase_if(layer.tune, goes);
    if (layer.sweep) {
        for (Axis& axis : *layer.sweep) std::erase_if(axis, goes);
        std::erase_if(*layer.sweep, [](const Axis& axis) { return axis.empty(); });
    }
    if (layer.stages) {
        for (Overrides& stage : *layer.stages) std::erase_if(stage.keys, goes);
    }
    std::ranges::for_each(layer.variants, drop_model);
}

void add_baseline_key(CardOptions& card, const std::string& key, const Entry& entry) {
    const std::string_view prefix = "card.baselines.";
    if (!(key + ".").starts_with(prefix))
        reject_unknown(key, entry, {card_results_key, "card.baselines"});
    const std::size_t dot = key.find('.', prefix.size());
    const std::string name = dot == key.npos ? "" : key.substr(prefix.size(), dot - prefix.size());
    if (name.empty() || !std::ranges::all_of(name, is_name_byte)) {
        throw InputError(fmt::format(
            "{}: a baseline is a table of a model's options, with a name of letters, digits, '_' "
            "and '-'; start it with [card.baselines.NAME]",
            entry.origin));
    }
    card.baselines[name]["model" + key.substr(dot)] = entry;
}

}  // namespace

bool is_card_key(std::string_view key) { return key == "card" || key.starts_with("card."); }

std::optional<CardOptions> card_options(const Manifest& manifest) {
    std::optional<CardOptions> found;
    for (const auto& [key, entry] : manifest.keys) {
        if (!is_card_key(key)) continue;
        CardOptions& card = found ? *found : found.emplace();
        if (key == card_results_key) {
            const auto path =
                std::get<std::string>(checked_value(Option::text("", "", ""), key, entry));
            if (!path.empty()) card.results = (entry.folder / path).lexically_normal();
            card.origin = entry.origin;
        } else if (key != "card" || entry.type != "a table") {
            add_baseline_key(card, key, entry);
        }
    }
    for (const auto& [name, keys] : found.value_or(CardOptions()).baselines) {
        if (keys.contains("model.plugin")) continue;
        throw InputError(fmt::format("{}: the baseline {} has no model; add plugin = \"NAME\"",
                                     keys.begin()->second.origin, name));
    }
    return found;
}

Manifest with_baseline(const Manifest& manifest, const std::string& name) {
    std::vector<PlacedLayer> layers = manifest.layers;
    for (PlacedLayer& placed : layers) drop_model(placed.layer);
    const CardOptions card = card_options(manifest).value_or(CardOptions());
    for (const auto& [key, entry] : card.baselines.at(name)) {
        if (layers.size() == manifest.layers.size() || layers.back().folder != entry.folder)
            layers.push_back({{}, entry.folder});
        layers.back().layer.keys[key] = entry;
    }
    layers.back().layer.keys[card_results_key] = {
        std::string(), "text", card.origin, {}};  // a suite still
    return merge_layers(manifest.file, layers);
}

}  // namespace tomnn::host
