#include "store/repair.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "loader/python_parts.hpp"
#include "manifest/external_model.hpp"
#include "manifest/resolve.hpp"
#include "store/migrate.hpp"
#include "store/training_record.hpp"
#include "tomnn/safetensors.hpp"

namespace tomnn::host {
namespace {

std::optional<Identity> identity_in_provenance(const RunFolder& run) {
    try {
        return identity_from(read_json_or_empty(run.provenance()).at("identity"));
    } catch (const Json::exception&) {
        return std::nullopt;
    }
}

/// resolved.toml does not say what its data files held, so it serves only where there are none.
std::optional<Identity> identity_in_resolved(const RunFolder& run) {
    try {
        Identity identity = identity_of(resolve(load_manifest(run.resolved(), {})).runs.at(0));
        for (const auto& [key, value] : identity.fingerprint) {
            if (!identity.files(key).empty()) return std::nullopt;
        }
        // Nor does it say which build of the user's own plugins the run had.
        if (!identity.builds().empty()) return std::nullopt;
        identity.data_version = data_version_from_vocabulary(run);
        return identity;
    } catch (const InputError&) {
        return std::nullopt;
    }
}

/// Those of the run's files, other than weights, that are not as it left them.
std::set<std::string> altered_files(const RunFolder& run, const Results& results) {
    if (results.files.empty()) return files_cut_short(run, results);
    std::set<std::string> altered;
    for (const auto& [name, checksum] : results.files) {
        if (checksum != checksum_in(run, run.path / name)) altered.insert(name);
    }
    return altered;
}

}  // namespace

bool index_is_intact(const fs::path& folder) {
    try {
        read_index(folder);
        return true;
    } catch (const DamagedFile&) {
        return false;
    }
}

std::optional<Index> index_or_salvage(const fs::path& folder) {
    std::error_code absent;
    if (fs::exists(index_file(folder), absent) && index_is_intact(folder))
        return read_index(folder);
    Index index{"run", {}, {}};
    for (const auto& entry : fs::directory_iterator(folder / "runs", absent)) {
        const RunFolder run{entry.path()};
        const Json identity = read_json_or_empty(run.identity());
        if (!identity.contains("fingerprint") && !fs::exists(run.resolved())) continue;
        index.runs.push_back(run.name());
        const bool scored =
            dump(identity.value("fingerprint", Json())).find(external_plugin) != std::string::npos;
        if (scored) index.command = "score";
        if (identity.contains("weights") ||
            (run.finished() && !fs::exists(run.vocabulary()) && !can_be_scored(run))) {
            if (!scored) index.command = "evaluate";
        }
    }
    std::ranges::sort(index.runs);
    return index.runs.empty() ? std::nullopt : std::optional(index);
}

std::optional<Identity> identity_or_salvage(const RunFolder& run, bool& salvaged) {
    try {
        if (fs::exists(run.identity())) return run.read_identity();
    } catch (const DamagedFile&) {
        salvaged = true;
    }
    if (!run.holds_work()) return std::nullopt;
    salvaged = true;
    if (auto identity = identity_in_provenance(run)) return identity;
    if (auto identity = identity_in_resolved(run)) return identity;
    throw InputError(fmt::format(
        "{} is missing or damaged, and nothing else there says which settings and data the run "
        "had; restore it, remove {} to train again, or choose another folder with --out",
        run.identity().string(), run.path.string()));
}

bool resolved_is_whole(const RunFolder& run, const Identity& identity) {
    Keys keys;
    try {
        keys = load_manifest(run.resolved(), {}).keys;
    } catch (const InputError&) {
        return false;
    }
    // It is written in one order, so a file that is cut short lacks its evaluators.
    Description stored;
    for (const auto& [key, entry] : keys) stored[key] = entry.value ? to_toml(*entry.value) : "";
    const auto evaluators =
        texts_in(parse_value(identity.settings.at("evaluators")).value_or(false));
    for (std::size_t number = 0; number < evaluators.size(); ++number) {
        const std::string by_number = fmt::format("evaluators.{}.", number);
        const std::string by_name = fmt::format("evaluators.{}.", evaluators[number]);
        if (!stored.contains(by_number + "plugin")) return false;
        for (const auto& [key, value] : identity.settings) {
            const bool is_default =
                identity.defaults.contains(key) && identity.defaults.at(key) == value;
            if (key.starts_with(by_name) && !is_default &&
                !stored.contains(by_number + key.substr(by_name.size()))) {
                return false;
            }
        }
    }
    return std::ranges::all_of(identity.settings, [&](const auto& setting) {
        const auto& [key, value] = setting;
        return !shapes_weights(key) || !identity.files(key).empty() || !stored.contains(key) ||
               stored.at(key) == value ||
               to_toml(without_folders(keys.at(key).value.value_or(false))) == value;
    });
}

bool weights_are_whole(const RunFolder& run) {
    try {
        parse_safetensors(MappedFile(run.weights()).bytes(), "", Checksum::optional);
        return true;
    } catch (const InputError&) {
        return false;
    }
}

bool can_be_scored(const RunFolder& run) {
    return weights_are_whole(run) || final_checkpoint(run).has_value();
}

void set_results_aside(const RunFolder& run) { fs::rename(run.results(), run.old_results()); }

std::map<std::string, std::string> files_before(const RunFolder& run) {
    return Results::read(run.old_results()).value_or(Results()).files;
}

void finish_scoring(const RunFolder& run, const Results& results, Provenance& provenance) {
    for (const auto& [name, checksum] : files_before(run)) {
        const bool scorings = name.starts_with("evaluators/") || name.starts_with("predictions/");
        if (scorings && name.find("..") == std::string::npos && !results.files.contains(name)) {
            fs::remove(run.path / name);
        }
    }
    provenance.stage_ended("evaluation");
    provenance.finish(results.training.value_or(TrainStats()).precision);
    results.save(run.results());
    fs::remove(run.old_results());
}

std::vector<std::string> reopen_if_damaged(const RunFolder& run,
                                           const std::vector<std::string>& side_checksums) {
    const auto results = Results::read(run.results());
    const bool has_weights = weights_are_whole(run);
    const bool has_checkpoint = final_checkpoint(run).has_value();

    std::set<std::string> rebuilt =
        results ? altered_files(run, *results) : std::set<std::string>{"results.json"};
    std::set<std::string> lost;
    if (!has_weights) rebuilt.insert("model.safetensors");
    if (!has_checkpoint) {
        lost.insert("the final checkpoint");
        for (const char* name : {"metrics.jsonl", "history.jsonl"})
            lost.insert(rebuilt.extract(name));
    }
    if (read_json_or_empty(run.provenance()).empty()) lost.insert("provenance.json");
    const bool scorable = has_weights || has_checkpoint;
    if (!scorable && results) lost.merge(rebuilt);

    std::vector<std::string> lines;
    if (!rebuilt.empty()) {
        lines.push_back(fmt::format("{}: missing or damaged, and rebuilt {}: {}", run.name(),
                                    scorable ? "from what was saved" : "by training again",
                                    fmt::join(rebuilt, ", ")));
    } else if (scorable && results &&
               results->side_files.value_or(side_checksums) != side_checksums) {
        lines.push_back(run.name() + ": a file of tags has changed, so it is scored again");
    }
    if (!lines.empty()) set_results_aside(run);
    if (!lost.empty() && (scorable || results)) {
        lines.push_back(fmt::format(
            "{}: missing or damaged, and cannot be rebuilt: {}. The scores stand; remove {} to "
            "train it again",
            run.name(), fmt::join(lost, ", "), run.path.string()));
    }
    return lines;
}

}  // namespace tomnn::host
