#include "store/folder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

/// Gives `read` the content of a file that has a format.
template <class Read>
auto read_versioned(const fs::path& file, const Read& read) {
    const Json json = read_json_or_empty(file);
    try {
        check_format(json.at("format"), file);
        return read(json);
    } catch (const Json::exception&) {
        throw DamagedFile(fmt::format("{} is {}{}", file.string(),
                                      fs::exists(file) ? "damaged" : "missing", rebuild_advice));
    }
}

std::string short_key(const std::string& key) {
    return key.ends_with(".plugin") ? key.substr(0, key.find('.')) : key.substr(key.rfind('.') + 1);
}

}  // namespace

void check_format(std::int64_t format, const fs::path& file) {
    if (format <= folder_format) return;
    throw InputError(
        fmt::format("{} is of format version {}, which is newer than this tomnn's version {}; open "
                    "it with a newer tomnn",
                    file.string(), format, folder_format));
}

bool RunFolder::holds_work() const {
    return finished() || fs::exists(old_results()) || fs::exists(weights()) ||
           !checkpoint_files().empty();
}

std::string checkpoint_name(std::int64_t step) {
    return fmt::format("step-{:010}.safetensors", step);
}

std::optional<std::int64_t> step_of_checkpoint(const fs::path& file) {
    const std::string name = file.filename().string();
    const bool ours =
        name.size() == 27 && name.starts_with("step-") && name.ends_with(".safetensors");
    if (!ours || name.find_first_not_of("0123456789", 5) != 15) return std::nullopt;
    return std::stoll(name.substr(5));
}

std::vector<fs::path> checkpoints_in(const fs::path& folder) {
    std::vector<fs::path> files;
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(folder, absent)) {
        if (step_of_checkpoint(entry.path())) files.push_back(entry.path());
    }
    std::ranges::sort(files, std::greater());
    return files;
}

std::vector<fs::path> RunFolder::checkpoint_files() const { return checkpoints_in(checkpoints()); }

Identity RunFolder::read_identity() const {
    if (fs::exists(identity()) || (holds_work() && fs::exists(resolved()))) {
        return read_versioned(identity(), identity_from);
    }
    std::string hint = "DIR/runs/<run>";
    if (fs::exists(index_file(path)) && !runs_in(path).empty()) {
        hint = runs_in(path)[0].path.string();
    }
    throw InputError(
        fmt::format("{} is not a run folder; name one such as {}", path.string(), hint));
}

Index read_index(const fs::path& folder) {
    if (!fs::exists(index_file(folder))) {
        throw DamagedFile(fmt::format(
            "{} is not an output folder of tomnn: it has no tomnn.json{}", folder.string(),
            fs::exists(folder / "runs") ? rebuild_advice : "; name the --out of a run"));
    }
    return read_versioned(index_file(folder), [](const Json& json) {
        return Index{json.at("command"), json.at("swept"), json.at("runs")};
    });
}

void write_index(const fs::path& folder, const Index& index) {
    write_json(index_file(folder), {{"format", folder_format},
                                    {"command", index.command},
                                    {"swept", index.swept},
                                    {"runs", index.runs}});
}

RunFolder run_in(const fs::path& folder, const std::string& name) {
    return {folder / "runs" / file_name_for(name, 200)};
}

std::vector<RunFolder> runs_in(const fs::path& folder) {
    std::vector<RunFolder> runs;
    for (const std::string& name : read_index(folder).runs) {
        const RunFolder run = run_in(folder, name);
        if (fs::exists(run.identity()) || run.holds_work()) runs.push_back(run);
    }
    return runs;
}

bool is_unset(const std::string& key, const std::string& value) {
    return (key == "variant" && unquoted(value).empty()) || (key == "stage" && value == "0");
}

std::string run_name(const Description& values, const std::vector<std::string>& swept_keys) {
    std::string name;
    for (const std::string& key : swept_keys) {
        if (!values.contains(key) || is_unset(key, values.at(key))) continue;
        std::string value = unquoted(values.at(key));
        if (key == "variant") {
            name.insert(0, value + "_");
            continue;
        }
        if (value.find_first_not_of("[], .0123456789") == std::string::npos) {  // a list of numbers
            std::erase_if(value,
                          [](char byte) { return byte == '[' || byte == ']' || byte == ' '; });
            std::ranges::replace(value, ',', '-');
        }
        name += fmt::format("{}-{}_", short_key(key), value);
    }
    if (!name.empty()) name = file_name_for(name.substr(0, name.size() - 1)) + "_";
    return fmt::format("{}seed-{}", name, values.at("seed"));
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

}  // namespace tomnn::host
