#include "store/relocation.hpp"

#include <algorithm>
#include "store/kept_sources.hpp"
#include "store/migrate.hpp"
#include "store/stored_texts.hpp"

namespace tomnn::host {
namespace {

/// Calls `visit` on each absolute path that the file itself gives, rather than an override.
template <class Visit>
void each_stored_path(Manifest& manifest, const Visit& visit) {
    each_stored_text(manifest, [&](std::string& text) {
        if (text.starts_with('/')) visit(text);
    });
}

/// Of the data files and the plugins that the run used, by their paths.
std::map<std::string, std::string> known_checksums(const RunFolder& run) {
    std::map<std::string, std::string> checksums;
    const Identity identity = run.read_identity();
    for (const auto& [key, value] : identity.fingerprint) checksums.merge(identity.files(key));
    for (const Json& plugin :
         read_json_or_empty(run.provenance()).value("plugins", Json::array())) {
        if (plugin.is_object()) checksums[plugin.value("file", "")] = plugin.value("checksum", "");
    }
    return checksums;
}

std::string relocated(const RunFolder& run, const std::string& stored,
                      const std::map<std::string, std::string>& checksums) {
    const std::vector<std::string> places = whereabouts(run, stored);
    if (const auto known = checksums.find(stored); known != checksums.end()) {
        for (const std::string& place : places) {
            // That of a twin follows its own.
            if (leads_somewhere(place) && !checksum_of(place).empty() &&
                known->second.starts_with(checksum_of(place)))
                return place;
        }
    }
    if (const auto found = std::ranges::find_if(places, leads_somewhere); found != places.end())
        return *found;
    for (const auto& [file, checksum] : checksums) {  // the file, or a plugin in the folder
        if (file != stored && fs::path(file).parent_path() != stored) continue;
        const fs::path found = search_above(run, file, checksum);
        if (!found.empty()) return file == stored ? found : found.parent_path();
    }
    return stored;
}

}  // namespace

Json ways_from(const RunFolder& run) {
    Json ways = read_json_or_empty(run.provenance()).value("ways", Json::object());
    if (!ways.is_object()) ways = Json::object();
    Manifest manifest = load_manifest(run.resolved(), {});
    each_stored_path(manifest, [&](const std::string& path) {
        std::error_code error;
        if (ways.contains(path) || !leads_somewhere(path)) return;
        ways[path] = fs::relative(path, run.path, error).string();
    });
    return ways;
}

std::vector<std::string> whereabouts(const RunFolder& run, const std::string& stored) {
    const Json ways = read_json_or_empty(run.provenance()).value("ways", Json());
    if (!ways.contains(stored) || !ways[stored].is_string()) return {stored};
    const fs::path way = ways[stored].get<std::string>();
    return {stored, (fs::weakly_canonical(run.path) / way).lexically_normal()};
}

std::optional<RunFolder> run_of_manifest(const fs::path& file) {
    const RunFolder run{fs::absolute(file).parent_path()};
    if (file.filename() != run.resolved().filename() ||
        !read_json_or_empty(run.identity()).contains("fingerprint")) {
        return std::nullopt;
    }
    return run;
}

Manifest open_manifest(const fs::path& file, const std::vector<std::string>& overrides) {
    Manifest manifest = load_manifest(file, overrides);
    const std::optional<RunFolder> run = run_of_manifest(file);
    if (!run) return manifest;
    prefer_kept_sources(*run, manifest);
    const auto checksums = known_checksums(*run);
    each_stored_path(manifest, [&](std::string& path) { path = relocated(*run, path, checksums); });
    return manifest;
}

}  // namespace tomnn::host
