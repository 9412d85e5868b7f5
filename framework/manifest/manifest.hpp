#pragma once

// Manifests as flat keys that remember where they came from. What the keys mean is resolve.hpp's.

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tomnn/options.hpp"

namespace tomnn::host {

struct Entry {
    std::optional<Value> value;    ///< empty for a type that no option has
    std::string type;              ///< for messages: "text", "a table", ...
    std::string origin;            ///< "mine.toml:14", or the --set that gave it
    std::filesystem::path folder;  ///< that relative paths start from
    int layer = 0;                 ///< a later file of `extends`, or a --set, is higher
    std::string bare_word = {};    ///< a --set value as typed, for an option that wants text
    bool of_variant = false;       ///< written in [variants.NAME]
};

/// By dotted name. The tables of [[evaluators]] are evaluators.0, evaluators.1, ..., and likewise
/// those of [[tasks]].
using Keys = std::map<std::string, Entry>;
/// Keys that move together, each with the same number of values.
using Axis = std::map<std::string, std::vector<Entry>>;

/// Keys that go on top of others.
struct Overrides {
    Keys keys;
    std::set<std::string> replaced_lists = {};  ///< of "evaluators" and "tasks"

    /// Takes out of `lower` what these replace.
    void make_room_in(Keys& lower) const;
};

/// What one file, one variant or one --set says.
struct Layer : Overrides {
    std::optional<std::vector<Axis>> sweep;
    std::optional<std::vector<Overrides>> stages;
    Axis tune;                ///< the values to try for each key; its own options are in `keys`
    bool drops_tune = false;  ///< `tune = {}`
    /// In the order in which they are written. `variants = {}` drops those of earlier layers.
    std::vector<Layer> variants;
    bool drops_variants = false;
    std::string name = {}, origin = {};  ///< of a variant
};

/// Those of its keys, its sweep, its stages, its tuning and its variants.
void each_entry(Layer& layer, const std::function<void(Entry&)>& visit);

/// `source` names the text in messages, followed by the line if `with_lines`.
Layer parse_layer(std::string_view toml, const std::string& source, bool with_lines = true);

struct PlacedLayer {
    Layer layer;
    std::filesystem::path folder;  ///< that its paths start from
};

struct Manifest {
    std::filesystem::path file;
    Keys keys;
    std::vector<Axis> sweep;
    std::vector<Overrides> stages;
    /// Earlier values of task.plugin and model.plugin, which later layers replaced.
    std::multimap<std::string, Entry> replaced_plugins;
    /// The whole manifest as each of the chosen variants makes it. If there are any, they are what
    /// runs.
    std::vector<Manifest> variants = {};
    Axis tune = {};
    std::vector<PlacedLayer> layers = {};  ///< that it was merged from
};

/// Later layers win. A variant is its own layer with some keys changed, so later layers win over it
/// too. The key `variant` chooses among the variants.
Manifest merge_layers(const std::filesystem::path& file, const std::vector<PlacedLayer>& layers);

/// The texts in a value: itself, those of its list, or none.
std::vector<std::string> texts_in(const Value& value);
/// A value of a Description, read back.
std::optional<Value> parse_value(const std::string& toml);

/// The file, over those that it extends, under each KEY=VALUE of `overrides`. The file "-" is
/// the standard input, and its paths start from the current folder. A data file, told by its
/// ending, stands for a manifest whose task is to test on that file.
Manifest load_manifest(const std::filesystem::path& file,
                       const std::vector<std::string>& overrides);

}  // namespace tomnn::host
