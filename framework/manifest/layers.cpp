#include "manifest/manifest.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "manifest/values.hpp"
#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

std::string table_of(const std::string& key) { return key.substr(0, key.find('.')); }

class Merger {
  public:
    explicit Merger(const std::filesystem::path& file) { manifest_.file = file; }
    Manifest take() { return std::move(manifest_); }

    void add(Layer layer, const std::filesystem::path& folder) {
        ++layers_;
        each_entry(layer, [&](Entry& entry) {
            entry.folder = folder;
            entry.layer = layers_;
        });
        for (Overrides& stage : manifest_.stages) {  // a later value holds in every stage
            layer.make_room_in(stage.keys);
            for (const std::string& list : layer.replaced_lists) stage.replaced_lists.erase(list);
        }
        for (const auto& [key, entry] : layer.keys) {
            if (const auto old = manifest_.keys.find(key);
                old != manifest_.keys.end() && key.ends_with(".plugin") &&
                !layer.replaced_lists.contains(table_of(key))) {
                manifest_.replaced_plugins.insert(*old);
            }
        }
        layer.make_room_in(manifest_.keys);
        for (auto& [key, entry] : layer.keys) {
            for (Axis& axis : manifest_.sweep) {
                axis.erase(key);  // a later, single value ends its sweep
            }
            manifest_.tune.erase(key);  // and its tuning
            manifest_.keys[key] = std::move(entry);
        }
        if (layer.drops_tune) manifest_.tune.clear();
        for (auto& [key, values] : layer.tune) manifest_.tune[key] = std::move(values);
        if (layer.sweep) manifest_.sweep = std::move(*layer.sweep);
        if (!layer.stages) return;
        ++layers_;
        manifest_.stages = std::move(*layer.stages);
        for (Overrides& stage : manifest_.stages) {
            for (auto& [key, entry] : stage.keys) entry.layer = layers_;
        }
    }

  private:
    Manifest manifest_;
    int layers_ = 0;
};

/// The manifest with the tables of that variant, from the layers that have not been dropped.
Manifest merged(const std::filesystem::path& file, const std::vector<PlacedLayer>& layers,
                const Layer* variant, std::size_t first_kept) {
    Merger merger(file);
    for (std::size_t number = 0; number < layers.size(); ++number) {
        const auto& [layer, folder] = layers[number];
        const auto own = variant != nullptr && number >= first_kept
                             ? std::ranges::find(layer.variants, variant->name, &Layer::name)
                             : layer.variants.end();
        Layer shared = layer;
        if (own == layer.variants.end()) {
            merger.add(std::move(shared), folder);
            continue;
        }
        // The stages of a file go over its keys, and so over those of its variants.
        Layer changes = *own;
        if (!changes.stages) changes.stages = shared.stages;
        shared.stages.reset();
        merger.add(std::move(shared), folder);
        merger.add(std::move(changes), folder);
    }
    return merger.take();
}

/// Those that the key `variant` names, or all.
std::vector<const Layer*> chosen_variants(const std::vector<const Layer*>& all, const Keys& keys) {
    const auto given = keys.find("variant");
    if (given == keys.end() || all.empty()) return all;
    std::vector<std::string> names;
    names.reserve(all.size());
    for (const Layer* variant : all) names.push_back(variant->name);
    std::vector<std::string> wanted = texts_in(
        checked_value(Option::text("variant", "", "").or_list(), "variant", given->second));
    std::erase(wanted, "");
    std::vector<const Layer*> chosen;
    for (const std::string& name : wanted) {
        const auto found = std::ranges::find(names, name);
        if (found == names.end()) {
            throw InputError(fmt::format(
                "{}: there is no variant '{}'; did you mean '{}'? There are: {}",
                given->second.origin, name, nearest(name, names), fmt::join(names, ", ")));
        }
        chosen.push_back(all[found - names.begin()]);
    }
    return chosen.empty() ? all : chosen;
}

}  // namespace

void Overrides::make_room_in(Keys& lower) const {
    std::erase_if(lower, [&](const auto& item) {
        // A mixture and a single task take each other's place.
        const std::string table = table_of(item.first);
        return keys.contains(item.first) || replaced_lists.contains(table) ||
               (table == "task" && replaced_lists.contains("tasks")) ||
               (table == "tasks" && keys.contains("task.plugin"));
    });
}

void each_entry(Layer& layer, const std::function<void(Entry&)>& visit) {
    const auto in_keys = [&](Overrides& table) {
        for (auto& [key, entry] : table.keys) visit(entry);
    };
    const auto in_axis = [&](Axis& axis) {
        for (auto& [key, values] : axis) std::ranges::for_each(values, visit);
    };
    in_keys(layer);
    in_axis(layer.tune);
    if (layer.sweep) std::ranges::for_each(*layer.sweep, in_axis);
    if (layer.stages) std::ranges::for_each(*layer.stages, in_keys);
    for (Layer& variant : layer.variants) each_entry(variant, visit);
}

Manifest merge_layers(const std::filesystem::path& file, const std::vector<PlacedLayer>& layers) {
    std::vector<const Layer*> variants;  // where each is first written
    std::size_t first_kept = 0;
    for (std::size_t number = 0; number < layers.size(); ++number) {
        if (layers[number].layer.drops_variants) {
            variants.clear();
            first_kept = number;
        }
        for (const Layer& variant : layers[number].layer.variants) {
            if (std::ranges::count(variants, variant.name, &Layer::name) == 0)
                variants.push_back(&variant);
        }
    }
    Manifest manifest = merged(file, layers, nullptr, 0);
    for (const Layer* variant : chosen_variants(variants, manifest.keys)) {
        Manifest& own = manifest.variants.emplace_back(merged(file, layers, variant, first_kept));
        own.keys["variant"] = {variant->name, "text", variant->origin, {}};
    }
    manifest.layers = layers;
    return manifest;
}

}  // namespace tomnn::host
