#pragma once

#include <string>
#include <vector>

#include "system/files.hpp"
#include "system/worker.hpp"
#include "tomnn/plugin.hpp"

namespace tomnn::host {

/// The code of one Python class: its file, and the local modules that the file imports.
struct PythonSource {
    struct File {
        std::string place;  ///< as a module, such as "package/layers.py"
        std::string origin, text;
        NLOHMANN_DEFINE_TYPE_INTRUSIVE(File, place, origin, text)
    };
    std::string reference, checksum;
    std::string entry;  ///< the reference, from the folder that the places start in
    std::vector<File> files;
    std::map<std::string, std::string> packages;  ///< the versions of those that it imports
    NLOHMANN_DEFINE_TYPE_INTRUSIVE(PythonSource, reference, checksum, entry, files, packages)
};

/// What a plugin makes things with. Those of a built-in model load its library on their first use.
class LazyFactories {
  public:
    LazyFactories(const detail::Factories* loaded = nullptr) : loaded_(loaded) {}
    explicit LazyFactories(fs::path library) : library_(std::move(library)) {}
    const detail::Factories* operator->() const;

  private:
    fs::path library_;
    mutable const detail::Factories* loaded_ = nullptr;
};

/// A loaded plugin. It is never unloaded, so references to it stay valid.
struct Plugin {
    std::string name, kind, summary;
    fs::path file;
    std::string label;  ///< for messages: its name and file
    LazyFactories factories = {};
    Options options;
    std::vector<std::string> test_time_options = {};
    /// Such as "0a1b... for tomnn 1.7.0": its checksum, and what it was compiled against. Empty for
    /// tomnn's own plugins, which change with each release and go on with stored runs.
    std::string build = {};  ///< for one with Python parts, see python_parts.hpp

    // Of a plugin with Python parts.
    Json recipe = {};  ///< what python_plugin() made it from
    std::vector<PythonSource> sources = {};
    bool has_tokenizer = false;  ///< its models are nn::TextModels
};

/// `extra`, then the folders in TOMNN_PLUGIN_PATH, then the built-in one.
std::vector<fs::path> plugin_folders(const std::vector<std::string>& extra = {});

/// A library that is no plugin for this host is an InputError that names the file and the cause.
const Plugin& load_plugin(const fs::path& file);

/// Writes <name>.json beside a built-in model. load_plugin() then reads that, and leaves LibTorch
/// unloaded until a model is made.
void describe_built_in(const fs::path& file);

bool is_plugin_path(const std::string& reference);

/// The plugin `reference`: a Python class, a path, or a name with one file <name>.so in `folders`.
/// No other file is opened, so a broken neighbour does no harm. An empty `kind` takes any.
const Plugin& find_plugin(const std::string& reference, const std::string& kind,
                          const std::vector<fs::path>& folders);

/// Every plugin in `folders` that loads. Any of a user's own is tried in a worker first, and why
/// one failed is added to `problems`.
std::vector<const Plugin*> working_plugins(const std::vector<fs::path>& folders,
                                           std::vector<std::string>& problems);
/// That worker: the service "load".
int serve_loading(const Json& request, const Send& send);

}  // namespace tomnn::host
