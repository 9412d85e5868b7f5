#include "manifest/manifest.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tomnn/error.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_manifest_bytes = 1 << 20;
constexpr std::size_t max_extends = 32;

class Stack {
  public:
    explicit Stack(const fs::path& file) {
        const bool piped = file == "-";
        manifest_.file = piped ? "stdin" : file;
        add_text(read_text(piped ? "/dev/stdin" : file, max_manifest_bytes), manifest_.file);
    }

    void add_text(const std::string& text, const fs::path& file) {
        Layer layer = parse_layer(text, file.string());
        chain_.push_back(file);
        if (auto base = layer.keys.extract("extends")) extend(base.mapped(), file);
        chain_.pop_back();
        // A name picks the output folder, which a manifest must not share with its base.
        if (!chain_.empty()) layer.keys.erase("name");
        add(std::move(layer), fs::absolute(file).parent_path());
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
        Layer layer;
        try {
            layer = parse_layer(fmt::format("{} = {}", key, value), source, false);
            for (auto& [name, entry] : layer.keys) entry.bare_word = is_bare ? value : "";
        } catch (const InputError&) {
            if (!is_bare) throw;
            layer = parse_layer(fmt::format("{} = {}", key, to_toml(value)), source,
                                false);  // a bare word
        }
        add(std::move(layer), fs::current_path());
    }

    Manifest take() { return std::move(manifest_); }

  private:
    void extend(const Entry& entry, const fs::path& from) {
        const auto* name = entry.value ? std::get_if<std::string>(&*entry.value) : nullptr;
        if (name == nullptr) {
            throw InputError(fmt::format("{}: extends is {}; it needs one file name in quotes",
                                         entry.origin, entry.type));
        }
        const fs::path base = from.parent_path() / *name;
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
        add_text(read_text(base, max_manifest_bytes), base);
    }

    void add(Layer layer, const fs::path& folder) {
        ++layers_;
        const auto place = [&](Entry& entry) {
            entry.folder = folder;
            entry.layer = layers_;
        };
        for (Overrides& stage : manifest_.stages) {  // a later value holds in every stage
            layer.make_room_in(stage.keys);
            stage.replaces_evaluators = stage.replaces_evaluators && !layer.replaces_evaluators;
        }
        for (const auto& [key, entry] : layer.keys) {
            if (const auto old = manifest_.keys.find(key);
                old != manifest_.keys.end() && key.ends_with(".plugin") &&
                !(layer.replaces_evaluators && key.starts_with("evaluators."))) {
                manifest_.replaced_plugins.insert(*old);
            }
        }
        layer.make_room_in(manifest_.keys);
        for (auto& [key, entry] : layer.keys) {
            place(entry);
            for (Axis& axis : manifest_.sweep) {
                axis.erase(key);  // a later, single value ends its sweep
            }
            manifest_.keys[key] = std::move(entry);
        }
        if (layer.sweep) {
            manifest_.sweep = std::move(*layer.sweep);
            for (Axis& axis : manifest_.sweep) {
                for (auto& [key, values] : axis) std::ranges::for_each(values, place);
            }
        }
        if (!layer.stages) return;
        ++layers_;
        manifest_.stages = std::move(*layer.stages);
        for (Overrides& stage : manifest_.stages) {
            for (auto& [key, entry] : stage.keys) place(entry);
        }
    }

    Manifest manifest_;
    std::vector<fs::path> chain_;
    int layers_ = 0;
};

}  // namespace

void Overrides::make_room_in(Keys& lower) const {
    std::erase_if(lower, [&](const auto& item) {
        return keys.contains(item.first) ||
               (replaces_evaluators && item.first.starts_with("evaluators."));
    });
}

std::optional<Value> parse_value(const std::string& toml) {
    const Layer layer = parse_layer("value = " + toml, "a stored setting", false);
    return layer.keys.contains("value") ? layer.keys.at("value").value : std::nullopt;
}

Manifest load_manifest(const fs::path& file, const std::vector<std::string>& overrides) {
    Stack stack(file);
    for (const std::string& assignment : overrides) stack.add_override(assignment);
    return stack.take();
}

}  // namespace tomnn::host
