#include "store/kept_manifests.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "loader/python_parts.hpp"
#include "manifest/card.hpp"
#include "manifest/layer_toml.hpp"
#include "tomnn/file_sets.hpp"

namespace tomnn::host {
namespace {

fs::path list_of_manifests(const fs::path& output) {
    return reproduction_folder(output) / "manifests.json";
}

bool is_plugin_key(const std::string& key) { return key.ends_with(".plugin"); }

/// The files that a sweep reads, and how a manifest in another folder names them.
class Inputs {
  public:
    explicit Inputs(const Sweep& sweep) {
        for (const RunSpec& spec : sweep.runs) {
            if (!spec.train.start_from.empty() && !spec.after)
                inputs_of_.emplace(spec.train.start_from, spec.train.start_from);
            for (const Settings* table : spec.tables()) add_texts(*table);
            for (const Component* part : spec.components()) add(*part);
        }
    }

    std::map<std::string, std::string> sources;  ///< their texts, by place in the kept folder
    std::set<std::string> others;

    Value spelled(const std::string& key, const Entry& entry, const fs::path& folder) {
        const bool as_typed =
            !entry.bare_word.empty() && (!entry.value || texts_.contains(name_in(key)));
        Value value = as_typed ? entry.bare_word : *entry.value;
        if (key == "plugin_path") return std::vector<std::string>();  // each plugin has its path
        if (key == card_results_key) return kept_card(value, folder);
        const auto respell = [&](std::string& text) { text = spelled(key, text, folder); };
        if (auto* one = std::get_if<std::string>(&value)) respell(*one);
        if (auto* many = std::get_if<std::vector<std::string>>(&value))
            std::ranges::for_each(*many, respell);
        return value;
    }

  private:
    static std::string name_in(const std::string& key) { return key.substr(key.rfind('.') + 1); }

    /// The baselines' scores change with tomnn, so they are kept as they were.
    Value kept_card(const Value& value, const fs::path& folder) {
        const auto* path = std::get_if<std::string>(&value);
        if (path == nullptr || !fs::is_regular_file(folder / *path)) return value;
        const std::string name =
            fmt::format("card-{}.json", checksum_of(folder / *path).substr(0, 8));
        sources[name] = MappedFile(folder / *path).bytes();
        return name;
    }

    std::string spelled(const std::string& key, const std::string& text, const fs::path& folder) {
        if ((is_plugin_key(key) || key == "model.mixers") && is_python_reference(text)) {
            const std::string reference = anchored(text, folder);
            return kept_references_.contains(reference) ? kept_references_.at(reference)
                                                        : reference;
        }
        if (is_plugin_key(key) && libraries_.contains(text))
            return *others.insert(libraries_.at(text)).first;
        if (text.empty() || !(is_plugin_key(key) || path_options_.contains(name_in(key))))
            return text;
        std::error_code error;
        const std::string path = fs::weakly_canonical(folder / text, error);
        if (inputs_of_.contains(path)) {
            for (auto [at, end] = inputs_of_.equal_range(path); at != end; ++at)
                others.insert(at->second);
            return path;
        }
        return is_plugin_key(key) && is_plugin_path(text) ? path : text;
    }

    /// The archive that a path leads into, or else that path.
    static std::string outermost(const std::string& path) {
        const std::vector<fs::path> files = files_behind(path);
        return !files.empty() && path.starts_with(files[0].native() + "/") ? files[0].native()
                                                                           : path;
    }

    void add_texts(const Settings& settings) {
        for (const auto& [name, entry] : settings.entries()) {
            if (std::holds_alternative<std::string>(entry.value) && entry.value != none)
                texts_.insert(name);
        }
    }

    void add(const Component& part) {
        const Plugin& plugin = *part.plugin;
        add_texts(part.settings);
        for (const Option& option : plugin.options) {
            if (!option.is_path && option.name != "pretrained") continue;
            path_options_.insert(option.name);
            for (const std::string& path :
                 texts_in(part.settings.entries().at(option.name).value)) {
                if (!path.starts_with('/')) continue;
                for (const std::string& read : {path, twin_for(option, part.settings, path)}) {
                    if (!read.empty())
                        inputs_of_.emplace(path, option.is_file_set ? outermost(read) : read);
                }
            }
        }
        if (!plugins_.insert(&plugin).second) return;
        for (const PythonSource& source : plugin.sources) {
            if (!source.reference.starts_with('/')) continue;  // it is installed
            kept_references_[source.reference] = source.checksum + "/" + source.entry;
            for (const PythonSource::File& file : source.files)
                sources[source.checksum + "/" + file.place] = file.text;
        }
        if (plugin.build.empty() || !plugin.recipe.is_null()) return;
        const std::string library = libraries_[plugin.name] = fs::weakly_canonical(plugin.file);
        inputs_of_.emplace(library, library);
        const fs::path beside = fs::path(plugin.file).replace_extension(".source");
        std::error_code absent;
        for (const auto& file : fs::directory_iterator(beside, absent))
            sources[beside.filename() / file.path().filename()] = MappedFile(file.path()).bytes();
    }

    std::set<const Plugin*> plugins_;
    std::multimap<std::string, std::string> inputs_of_;  // what is read for a path
    std::set<std::string> path_options_{"start_from"}, texts_;
    std::map<std::string, std::string> kept_references_, libraries_;
};

/// manifest.toml is the highest layer, and extends the others.
std::map<std::string, std::string> files_for(const Manifest& manifest, const std::string& name,
                                             Inputs& inputs) {
    std::map<std::string, std::string> files;
    std::vector<std::string> bases;
    for (const auto& [given, folder] : manifest.layers) {
        Layer layer = given;
        layer.keys.erase("name");
        const std::string text = toml_of(layer, [&](const std::string& key, const Entry& entry) {
            return inputs.spelled(key, entry, folder);
        });
        if (&given != &manifest.layers.back().layer) {
            files[bases.emplace_back(fmt::format("base-{}.toml", bases.size() + 1))] = text;
            continue;
        }
        files["manifest.toml"] =
            fmt::format("name = {}\nextends = {}\n{}", to_toml(name), to_toml(bases), text);
    }
    files.merge(inputs.sources);
    return files;
}

}  // namespace

void keep_manifest(const fs::path& output, const Manifest& manifest, const Sweep& whole,
                   const std::vector<std::string>& runs) {
    Inputs inputs(whole);
    const auto files = files_for(manifest, whole.runs.at(0).top.name, inputs);
    std::string content;
    for (const auto& [place, text] : files) content += place + text;
    KeptManifest now{fmt::format("{:08x}", hash_of(content) >> 32), runs, {}};
    for (const std::string& path : inputs.others) now.checksums[path] = checksum_of_input(path);
    for (const auto& [place, text] : files) {
        const fs::path file = reproduction_folder(output) / now.folder / place;
        if (!fs::exists(file) || MappedFile(file).bytes() != text) write_file(file, text);
    }

    const std::vector<KeptManifest> all = kept_manifests(output);
    const std::vector<std::string> listed = read_index(output).runs;
    std::set<std::string> own(runs.begin(), runs.end());
    for (const KeptManifest& old : all) {
        if (old.folder == now.folder) own.insert(old.runs.begin(), old.runs.end());  // another part
    }
    now.runs.assign(own.begin(), own.end());
    std::vector<KeptManifest> needed;
    std::ranges::copy_if(all, std::back_inserter(needed), [&](const KeptManifest& old) {
        return std::ranges::any_of(old.runs, [&](const std::string& run) {
            return !own.contains(run) && std::ranges::count(listed, run) > 0;
        });
    });
    needed.push_back(std::move(now));
    write_json(list_of_manifests(output), {{"manifests", needed}});
    for (const KeptManifest& old : all) {
        if (std::ranges::count(needed, old.folder, &KeptManifest::folder) == 0)
            fs::remove_all(reproduction_folder(output) / old.folder);
    }
}

std::vector<KeptManifest> kept_manifests(const fs::path& output) {
    try {
        auto all = read_json_or_empty(list_of_manifests(output))
                       .value("manifests", std::vector<KeptManifest>());
        std::erase_if(
            all, [](const KeptManifest& one) { return one.folder != file_name_for(one.folder); });
        return all;
    } catch (const Json::exception&) {
        return {};  // `tomnn run` writes it again
    }
}

std::vector<fs::path> files_of_input(const fs::path& input) {
    if (!fs::is_directory(input)) return files_behind(input);
    std::vector<fs::path> files;
    const bool is_run = fs::exists(RunFolder{input}.identity());
    for (auto entry = fs::recursive_directory_iterator(input); entry != decltype(entry)();
         ++entry) {
        if (is_run && entry->path().filename() != "source" && entry.depth() == 0)
            entry.disable_recursion_pending();
        if (entry->is_regular_file()) files.push_back(entry->path());
    }
    std::ranges::sort(files);
    return files;
}

std::string checksum_of_input(const fs::path& input) {
    if (fs::exists(RunFolder{input}.identity())) return checksum_of(RunFolder{input}.weights());
    if (!fs::is_directory(input)) return checksum_of(input);
    std::string all;
    for (const fs::path& file : files_of_input(input))
        all += file.lexically_relative(input).string() + checksum_of(file);
    return fmt::format("{:016x}", hash_of(all));
}

}  // namespace tomnn::host
