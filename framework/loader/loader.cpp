#include "loader/loader.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/dll/shared_library.hpp>
#include <cstring>
#include <set>

#include "loader/description.hpp"
#include "loader/python_parts.hpp"
#include "system/plugin_call.hpp"
#include "system/version.hpp"
#include "system/worker.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

[[noreturn]] void refuse(const fs::path& file, const std::string& cause) {
    throw InputError(fmt::format("{} {}", file.string(), cause));
}

/// The dynamic linker maps a library without checking its length, and faults on a short one.
void check_whole_library(const fs::path& file) {
    const MappedFile mapped(file);
    Elf64_Ehdr header{};
    if (mapped.bytes().size() < sizeof header || !mapped.bytes().starts_with(ELFMAG)) {
        refuse(file, "is not a shared library; build a plugin with tomnn_add_plugin()");
    }
    std::memcpy(&header, mapped.bytes().data(), sizeof header);
    if (header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_shoff > mapped.bytes().size()) {
        refuse(file, "is a shared library that was cut short; copy or build it again");
    }
}

/// A model takes this tomnn's layers and LibTorch, wherever it was built or has been copied to.
void load_layers_for(const fs::path& file) {
    const MappedFile mapped(file);
    if (mapped.bytes().find("libtomnn_nn.so") == std::string_view::npos &&
        mapped.bytes().find("libc10.so") == std::string_view::npos)
        return;
    const std::string_view release = detail::release;
    const std::string name = fmt::format("libtomnn_nn.so.{}", release.substr(0, release.find('.')));
    if (dlopen((library_folder() / name).c_str(), RTLD_LAZY) == nullptr)
        throw std::runtime_error(fmt::format("LibTorch does not load: {}", dlerror()));
}

const detail::EntryPoint& checked_entry_point(const fs::path& file) {
    namespace dll = boost::dll;
    check_whole_library(file);
    load_layers_for(file);
    // Tensors and exceptions outlive a call into a plugin, so the library is never closed.
    dll::shared_library& library = *new dll::shared_library;
    try {
        library.load(file, dll::load_mode::rtld_now | dll::load_mode::rtld_local);
    } catch (const std::system_error& error) {
        refuse(file, fmt::format(
                         "cannot be loaded; rebuild it against this tomnn and its LibTorch {}. {}",
                         libtorch_release(), error.what()));
    }
    if (!library.has("tomnn_plugin")) {
        refuse(file,
               "is not a tomnn plugin: it has no entry point tomnn_plugin. End its source with "
               "TOMNN_TASK, TOMNN_MODEL or TOMNN_EVALUATOR");
    }
    const auto* offer = library.get<const detail::EntryPoint*()>("tomnn_plugin")();
    if (offer->plugin_abi != detail::plugin_abi) {
        refuse(file, fmt::format("was built for plugin ABI {}, and this host has {}; rebuild it "
                                 "against this tomnn",
                                 offer->plugin_abi, detail::plugin_abi));
    }
    if (offer->cxx_abi != detail::cxx_abi) {
        refuse(file, fmt::format("was built for another C++ ABI; rebuild it with libstdc++ and "
                                 "-D_GLIBCXX_USE_CXX11_ABI={}",
                                 detail::cxx_abi));
    }
    const std::string libtorch = fmt::format("{}.{}", offer->libtorch_major, offer->libtorch_minor);
    if (offer->libtorch_major != 0 && libtorch != libtorch_release()) {
        refuse(
            file,
            fmt::format(
                "was built with LibTorch {}, and this host has {}; rebuild it against this tomnn",
                libtorch, libtorch_release()));
    }
    return *offer;
}

bool is_built_in(const fs::path& file) {
    std::error_code error;
    return fs::equivalent(file.parent_path(), library_folder() / "plugins", error);
}

fs::path description_file(fs::path library) { return library.replace_extension(".json"); }

std::string label_of(const std::string& name, const fs::path& file) {
    return fmt::format("plugin '{}' ({})", name, file.string());
}

Plugin read_description(const fs::path& file) {
    Plugin plugin = described_plugin(read_json(description_file(file)));
    plugin.file = file;
    plugin.label = label_of(plugin.name, file);
    plugin.factories = LazyFactories(file);
    return plugin;
}

Plugin open_plugin(const fs::path& file) {
    const bool built_in = is_built_in(file);
    if (!built_in) retire_after_this_work();  // it may keep state
    const detail::EntryPoint& offer = checked_entry_point(file);
    Plugin plugin{offer.name,       offer.kind, offer.summary, file, label_of(offer.name, file),
                  &offer.factories, {}};
    if (!built_in) {
        plugin.build = fmt::format("{} for tomnn {}", checksum_of(file), offer.release);
        if (offer.libtorch_major != 0) plugin.build += " and LibTorch " + libtorch_release();
    }
    const auto& makes = offer.factories;
    plugin.options = makes.options();
    std::set<std::string> names{"plugin", "plugin_build"};
    for (const Option& option : plugin.options) {
        const bool plain = !option.name.empty() && std::ranges::all_of(option.name, [](char byte) {
            return byte > 0 && is_word_byte(byte);
        });
        if (!plain || !names.insert(option.name).second) {
            refuse(file,
                   fmt::format(
                       "declares the option '{}', which is taken or is not letters, digits and '_'",
                       option.name));
        }
    }
    if (makes.test_time_options != nullptr) plugin.test_time_options = makes.test_time_options();
    for (const std::string& name : plugin.test_time_options) {
        if (std::ranges::count(plugin.options, name, &Option::name) == 0) {
            refuse(file,
                   fmt::format("lets '{}' change at test time, and declares no such option", name));
        }
    }
    return plugin;
}

std::vector<std::string> names_in(const std::vector<fs::path>& folders) {
    std::set<std::string> names;
    std::error_code absent;
    for (const fs::path& folder : folders) {
        for (const auto& entry : fs::directory_iterator(folder, absent)) {
            if (entry.path().extension() == ".so") names.insert(entry.path().stem().string());
        }
    }
    return {names.begin(), names.end()};
}

/// Only a plugin that loads can tell its kind.
std::vector<std::string> names_of_kind(const std::string& kind,
                                       const std::vector<fs::path>& folders) {
    if (kind.empty()) return names_in(folders);
    std::vector<std::string> names, problems;
    for (const Plugin* plugin : working_plugins(folders, problems)) {
        if (plugin->kind == kind) names.push_back(plugin->name);
    }
    return names;
}

/// A file that several folders lead to counts once. Each run of a sweep asks, so nothing is listed.
std::vector<std::string> files_named(const std::string& name,
                                     const std::vector<fs::path>& folders) {
    std::vector<std::string> files;
    std::error_code absent;
    for (const fs::path& folder : folders) {
        const fs::path file = folder / (name + ".so");
        if (!fs::exists(fs::symlink_status(file, absent))) continue;
        const auto is_same = [&](const fs::path& other) {
            return fs::weakly_canonical(other, absent) == fs::weakly_canonical(file, absent);
        };
        // A user's own plugin keeps its name when a release adds a built-in one of that name.
        const auto is_own = [&](const fs::path& other) {
            return checksum_of(other) != checksum_of(file);
        };
        if (std::ranges::any_of(files, is_same)) continue;
        if (&folder != &folders.back() || std::ranges::none_of(files, is_own))
            files.push_back(file.string());
    }
    return files;
}

}  // namespace

const detail::Factories* LazyFactories::operator->() const {
    if (loaded_ == nullptr) loaded_ = &checked_entry_point(library_).factories;
    return loaded_;
}

void describe_built_in(const fs::path& file) {
    write_json(description_file(file), description_of(open_plugin(file)), 2, Sync::never);
}

std::vector<fs::path> plugin_folders(const std::vector<std::string>& extra) {
    std::vector<fs::path> folders(extra.begin(), extra.end());
    for (const std::string_view folder :
         split_text(environment_variable("TOMNN_PLUGIN_PATH"), ':')) {
        if (!folder.empty()) folders.push_back(fs::absolute(folder));
    }
    folders.push_back(library_folder() / "plugins");
    return folders;
}

const Plugin& load_plugin(const fs::path& file) {
    // Never destroyed: a plugin that calls exit() is named after static objects have gone.
    static auto& loaded = *new std::map<fs::path, Plugin>;
    const fs::path path = fs::absolute(file).lexically_normal();
    if (const auto found = loaded.find(path); found != loaded.end()) return found->second;
    if (is_built_in(path) && fs::exists(description_file(path)))
        return loaded.emplace(path, read_description(path)).first->second;
    Plugin plugin = call_plugin(
        "plugin " + path.string(), "being loaded", [&] { return open_plugin(path); }, 2);
    return loaded.emplace(path, std::move(plugin)).first->second;
}

bool is_plugin_path(const std::string& reference) {
    return reference.find('/') != std::string::npos || reference.ends_with(".so");
}

const Plugin& find_plugin(const std::string& reference, const std::string& kind,
                          const std::vector<fs::path>& folders) {
    if (is_python_reference(reference))
        return python_plugin({{"reference", reference}, {"kind", kind}});
    const std::vector<std::string> matches =
        is_plugin_path(reference) ? std::vector{reference} : files_named(reference, folders);
    if (matches.empty() && reference == transformers_plugin)
        return python_plugin({{"reference", reference}, {"kind", kind}});
    if (matches.empty()) {
        std::vector<std::string> names = names_of_kind(kind, folders);
        if (kind.empty() || kind == "model") names.push_back(transformers_plugin);
        throw InputError(fmt::format(
            "there is no plugin '{}'; did you mean '{}'? There are: {}. Add the folder of your own "
            "to plugin_path or TOMNN_PLUGIN_PATH",
            reference, nearest(reference, names), fmt::join(names, ", ")));
    }
    if (matches.size() > 1) {
        throw InputError(fmt::format(
            "the plugin name '{}' is a duplicate: {}. Remove or rename one, or give a path",
            reference, fmt::join(matches, " and ")));
    }
    const fs::path file = matches[0];
    const Plugin& plugin = load_plugin(file);
    if (!is_plugin_path(reference) && plugin.name != reference) {
        refuse(plugin.file, fmt::format("calls itself '{0}', which would be a duplicate of any "
                                        "{0}.so; give the file and the plugin one name",
                                        plugin.name));
    }
    if (!kind.empty() && plugin.kind != kind) {
        refuse(plugin.file,
               fmt::format("is of the kind {}, not {}; see 'tomnn plugins'", plugin.kind, kind));
    }
    return plugin;
}

std::vector<const Plugin*> working_plugins(const std::vector<fs::path>& folders,
                                           std::vector<std::string>& problems) {
    std::vector<const Plugin*> plugins;
    std::vector<Json> trials;
    for (const std::string& name : names_in(folders)) {
        const std::vector<std::string> files = files_named(name, folders);
        if (files.size() == 1 && is_built_in(files[0])) {
            plugins.push_back(&find_plugin(name, "", folders));
            continue;
        }
        trials.push_back({{"name", name},
                          {"folders", std::vector<std::string>(folders.begin(), folders.end())}});
    }
    map_in_worker("load", trials, [&](std::size_t trial, const Answer& answer) {
        if (!answer.failure.empty()) return problems.push_back(answer.failure);
        plugins.push_back(&find_plugin(trials[trial].at("name"), "", folders));
    });
    std::ranges::sort(plugins, {}, &Plugin::name);
    return plugins;
}

int serve_loading(const Json& request, const Send& send) {
    return answer_each(request, send, [](const Json& trial) {
        const std::vector<std::string> folders = trial.at("folders");
        return find_plugin(trial.at("name"), "", {folders.begin(), folders.end()}).name;
    });
}

}  // namespace tomnn::host
