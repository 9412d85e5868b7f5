#include "host/folder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

constexpr const char* index_name = "tomnn.json";

Json read_versioned(const fs::path& file) {
    Json json = read_json(file);
    if (!json["format"].is_number_integer()) {
        throw InputError(file.string() + " is damaged: it gives no format");
    }
    check_format(json["format"], file);
    return json;
}

std::string name_of(Purpose purpose) {
    if (purpose == Purpose::training) return "run";
    return purpose == Purpose::evaluation ? "evaluate" : "report";
}

fs::path claimable(const fs::path& folder, Purpose purpose) {
    std::error_code error;
    if (fs::exists(folder / index_name, error)) {
        const std::string command = read_index(folder).value("command", "");
        if (purpose == Purpose::own_report ? command != name_of(purpose)
                                           : command == name_of(purpose)) {
            return folder;
        }
        throw InputError(
            fmt::format("{} holds the output of 'tomnn {}'{}, which this would overwrite; choose "
                        "another folder with --out",
                        folder.string(), command, command == "report" ? " on other folders" : ""));
    }
    for (const char* name : {"runs", "results.csv", "report.html", "figures"}) {
        if (fs::exists(folder / name, error)) {
            throw InputError(
                fmt::format("{} holds '{}', which tomnn did not write; it is left alone. Choose "
                            "another folder with --out",
                            folder.string(), name));
        }
    }
    return folder;
}

std::string short_key(const std::string& key) {
    return key.ends_with(".plugin") ? key.substr(0, key.find('.')) : key.substr(key.rfind('.') + 1);
}

/// "train.steps (was 100, now 200)" for each key of both that differs and is not `free`.
std::set<std::string> differences(const Description& old, const Description& now,
                                  const std::vector<std::string>& free) {
    std::set<std::string> found;
    for (const auto& [key, value] : now) {
        // Two plugins may each have an option of one name, with different defaults.
        const std::string plugin = key.substr(0, key.find('.')) + ".plugin";
        if (key != plugin && now.contains(plugin) && now.at(plugin) != old.at(plugin)) continue;
        const auto before = old.find(key);
        if (before == old.end() || before->second == value || key == "seed" ||
            std::ranges::count(free, key) > 0) {
            continue;
        }
        found.insert(fmt::format("{} (was {}, now {})", key, before->second, value));
    }
    return found;
}

}  // namespace

void check_format(std::int64_t format, const fs::path& file) {
    if (format <= folder_format) return;
    throw InputError(
        fmt::format("{} is of format version {}, which is newer than this tomnn's version {}; open "
                    "it with a newer tomnn",
                    file.string(), format, folder_format));
}

Json RunFolder::read_identity() const {
    if (fs::exists(identity())) return read_versioned(identity());
    std::string hint = "DIR/runs/<run>";
    if (fs::exists(path / index_name) && !runs_in(path).empty()) {
        hint = runs_in(path)[0].path.string();
    }
    throw InputError(
        fmt::format("{} is not a run folder; name one such as {}", path.string(), hint));
}

void RunFolder::require_weights() const {
    if (!fs::exists(weights())) {
        throw InputError(path.string() +
                         " has no model.safetensors; finish its training with 'tomnn run' first");
    }
}

Json read_index(const fs::path& folder) {
    if (fs::exists(folder / index_name)) return read_versioned(folder / index_name);
    throw InputError(
        fmt::format("{} is not an output folder of tomnn: it has no {}; name the --out of a run",
                    folder.string(), index_name));
}

std::vector<RunFolder> runs_in(const fs::path& folder) {
    const Json index = read_index(folder);
    std::vector<RunFolder> runs;
    for (const Json& name : index.at("runs")) {
        const RunFolder run{folder / "runs" / file_name_for(name.get<std::string>(), 200)};
        if (fs::exists(run.identity())) runs.push_back(run);
    }
    return runs;
}

std::string run_name(const RunSpec& spec, const std::vector<std::string>& swept_keys) {
    const Description values = describe(spec);
    std::string name;
    for (const std::string& key : swept_keys) {
        if (!values.contains(key)) continue;
        std::string value = unquoted(values.at(key));
        if (value.find_first_not_of("[], .0123456789") == std::string::npos) {  // a list of numbers
            std::erase_if(value,
                          [](char byte) { return byte == '[' || byte == ']' || byte == ' '; });
            std::ranges::replace(value, ',', '-');
        }
        name += fmt::format("{}-{}_", short_key(key), value);
    }
    if (!name.empty()) name = file_name_for(name.substr(0, name.size() - 1)) + "_";
    return fmt::format("{}seed-{}", name, spec.seed());
}

std::string overrides_name(const std::vector<std::string>& overrides) {
    std::vector<std::string> parts;
    for (const std::string& assignment : overrides) {
        const std::size_t equals = assignment.find('=');
        const std::string key(trim(std::string_view(assignment).substr(0, equals)));
        if (key != "seed" && key != "sweep" && key != "name") {
            parts.push_back(fmt::format("{}-{}", short_key(key), assignment.substr(equals + 1)));
        }
    }
    return parts.empty() ? "" : file_name_for(fmt::to_string(fmt::join(parts, "_")));
}

OutputFolder::OutputFolder(const fs::path& path, Purpose purpose)
    : path_(claimable(path, purpose)), purpose_(purpose), lock_(path) {}

std::vector<RunFolder> OutputFolder::admit(const Sweep& sweep) const {
    std::vector<std::string> keys;
    std::vector<std::string> names;
    std::map<std::string, Description> old;  // by name
    if (fs::exists(path_ / index_name)) {
        keys = read_index(path_).at("swept");
        for (const RunFolder& run : runs_in(path_)) {
            names.push_back(run.name());
            old[run.name()] = run.read_identity().at("fingerprint");
        }
    }
    const std::vector<std::string> old_keys = keys;
    std::ranges::copy_if(sweep.keys, std::back_inserter(keys), [&](const std::string& key) {
        return std::ranges::count(old_keys, key) == 0;
    });

    // A run's place in the sweep is its seed and its swept values.
    const auto place_of = [&](const Description& print) {
        std::vector<std::string> place{print.at("seed")};
        for (const std::string& key : keys) {
            place.push_back(print.contains(key) ? print.at(key) : "");
        }
        return place;
    };
    std::map<std::vector<std::string>, std::string> places;
    std::map<std::string, std::string> one_of_each_model;  // whose keys differ from other models'
    for (const auto& [name, print] : old) {
        places.emplace(place_of(print), name);
        one_of_each_model.emplace(print.at("task.plugin") + print.at("model.plugin"), name);
    }

    std::set<std::string> taken(names.begin(), names.end());
    std::vector<RunFolder> folders;
    std::vector<std::size_t> added;
    for (const RunSpec& spec : sweep.runs) {
        const Description print = fingerprint(spec);
        std::set<std::string> changed;
        for (const auto& [model, name] : one_of_each_model)
            changed.merge(differences(old.at(name), print, keys));
        if (!changed.empty()) {
            throw InputError(
                fmt::format("{} holds runs of a different manifest: {}. Undo the change, or choose "
                            "another folder with --out",
                            path_.string(), fmt::join(changed, "; ")));
        }
        const auto [place, is_new] = places.emplace(place_of(print), "");
        if (is_new) {
            const std::string wanted = run_name(spec, keys);
            place->second = wanted;
            for (int number = 2; !taken.insert(place->second).second; ++number) {
                place->second = fmt::format("{}_{}", wanted, number);
            }
            names.push_back(place->second);
            added.push_back(folders.size());
        }
        folders.push_back({path_ / "runs" / place->second});
    }

    if (added.empty() && !old.empty()) return folders;
    write_json(path_ / index_name, {{"format", folder_format},
                                    {"command", name_of(purpose_)},
                                    {"swept", keys},
                                    {"runs", names}});
    for (const std::size_t index : added) {
        const RunSpec& spec = sweep.runs[index];
        write_file(folders[index].resolved(), resolved_toml(spec));
        write_json(folders[index].identity(), {{"format", folder_format},
                                               {"settings", describe(spec)},
                                               {"fingerprint", fingerprint(spec)}});
    }
    return folders;
}

}  // namespace tomnn::host
