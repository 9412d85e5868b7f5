#include "manifest/manifest.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "system/python.hpp"
#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_manifest_bytes = 1 << 20;
constexpr std::size_t max_extends = 32;

/// Such a file stands for a manifest that tests on it.
bool is_data_file(const fs::path& file) {
    static const std::set<std::string> endings{
        ".arrow", ".bz2", ".csv", ".feather", ".gz",   ".json", ".jsonl", ".parquet",
        ".tar",   ".tgz", ".tsv", ".txt",     ".xlsx", ".xz",   ".zip",   ".zst"};
    return endings.contains(lower_case(file.extension().string())) &&
           file.stem().extension() != ".toml";
}

/// Reads a manifest, those that it extends and the overrides, the lowest first.
class LayerReader {
  public:
    explicit LayerReader(const fs::path& file) {
        const bool piped = file == "-";
        top_file = piped ? "stdin" : file;
        const fs::path source = piped ? "/dev/stdin" : file;
        if (is_data_file(file)) {
            add_text(fmt::format("task = {{plugin = 'file', test = [{}]}}",
                                 to_toml(file.filename().string())),
                     file);
            return;
        }
        const std::string text = read_text(source, max_manifest_bytes);
        refill_pipe(source, text);
        add_text(text, top_file);
    }

    void add_text(const std::string& text, const fs::path& file) {
        Layer layer = parse_layer(text, file.string());
        chain_.push_back(file);
        if (auto base = layer.keys.extract("extends")) extend(base.mapped(), file);
        chain_.pop_back();
        // A name picks the output folder, which a manifest must not share with its base.
        if (!chain_.empty()) layer.keys.erase("name");
        layers.push_back({std::move(layer), fs::absolute(file).parent_path()});
    }

    void add_override(const std::string& assignment) {
        const std::string source = fmt::format("--set {:.200}", assignment);
        const std::size_t equals = assignment.find('=');
        if (equals == std::string::npos || equals == 0) {
            throw InputError(source + ": write KEY=VALUE, as in --set model.width=128");
        }
        const std::string key =
            decode_text(trim(std::string_view(assignment).substr(0, equals)), source);
        const std::string value =
            decode_text(trim(std::string_view(assignment).substr(equals + 1)), source);
        if (key == "extends") throw InputError(source + ": extends can only stand in a manifest");
        const bool is_bare = value.find_first_of("[{\"'") != 0;
        const auto keep_as_typed = [&](Layer& part) {
            for (auto& [name, entry] : part.keys) entry.bare_word = is_bare ? value : "";
        };
        Layer layer;
        try {
            layer = parse_layer(fmt::format("{} = {}", key, value), source, false);
            for (Layer& part : layer.variants) keep_as_typed(part);
            keep_as_typed(layer);
        } catch (const InputError&) {
            if (!is_bare) throw;
            layer = parse_layer(fmt::format("{} = {}", key, to_toml(value)), source, false);
        }
        layers.push_back({std::move(layer), fs::current_path()});
    }

    fs::path top_file;
    std::vector<PlacedLayer> layers;

  private:
    void extend(const Entry& entry, const fs::path& from) {
        const bool is_empty_list = entry.value == Value(std::vector<std::int64_t>());
        const std::vector<std::string> names = texts_in(entry.value.value_or(false));
        if (names.empty() && !is_empty_list) {
            throw InputError(
                fmt::format("{}: extends is {}; it needs a file name in quotes, or a list of those",
                            entry.origin, entry.type));
        }
        for (const std::string& name : names) add_base(from.parent_path() / name, entry);
    }

    void add_base(const fs::path& base, const Entry& entry) {
        std::error_code error;
        if (!fs::is_regular_file(base, error)) {
            throw InputError(
                fmt::format("{}: extends names {}, which is not a file; the path starts from this "
                            "manifest's folder",
                            entry.origin, base.string()));
        }
        const auto again = std::ranges::find_if(
            chain_, [&](const fs::path& file) { return fs::equivalent(file, base, error); });
        if (again != chain_.end()) {
            std::vector<std::string> cycle(again, chain_.end());
            throw InputError(fmt::format("{}: extends forms a cycle: {} -> {}", entry.origin,
                                         fmt::join(cycle, " -> "), again->string()));
        }
        if (chain_.size() >= max_extends) {
            throw InputError(fmt::format("{}: extends goes deeper than the limit of {} files",
                                         entry.origin, max_extends));
        }
        // A base that two files share is read once, so that it does not undo the first of them.
        if (!read_.insert(fs::canonical(base)).second) return;
        add_text(read_text(base, max_manifest_bytes), base);
    }

    std::vector<fs::path> chain_;
    std::set<fs::path> read_;
};

}  // namespace

std::vector<std::string> texts_in(const Value& value) {
    if (const auto* one = std::get_if<std::string>(&value)) return {*one};
    const auto* many = std::get_if<std::vector<std::string>>(&value);
    return many != nullptr ? *many : std::vector<std::string>();
}

std::optional<Value> parse_value(const std::string& toml) {
    const Layer layer = parse_layer("value = " + toml, "a stored setting", false);
    return layer.keys.contains("value") ? layer.keys.at("value").value : std::nullopt;
}

Manifest load_manifest(const fs::path& file, const std::vector<std::string>& overrides) {
    LayerReader reader(file);
    for (const std::string& assignment : overrides) reader.add_override(assignment);
    return merge_layers(reader.top_file, reader.layers);
}

}  // namespace tomnn::host
