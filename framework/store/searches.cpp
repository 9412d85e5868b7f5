#include "store/searches.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tomnn::host {

void save_search(const fs::path& output, const SearchRecord& search) {
    write_json(
        tuning_folder(output) / "searches" / fmt::format("{:016x}.json", hash_of(search.name)),
        search);
}

std::vector<SearchRecord> searches_in(const fs::path& output) {
    std::vector<SearchRecord> searches;
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(tuning_folder(output) / "searches", absent)) {
        if (entry.path().extension() != ".json") continue;
        try {
            searches.push_back(read_json_or_empty(entry.path()).get<SearchRecord>());
        } catch (const Json::exception&) {
            continue;
        }
    }
    std::ranges::sort(searches, {},
                      [](const SearchRecord& one) { return std::tie(one.place, one.name); });
    return searches;
}

void adopt_trial(const RunFolder& trial, const RunFolder& run) {
    Json provenance = read_json_or_empty(trial.provenance());
    for (const char* key : {"ways", "identity"}) provenance.erase(key);  // they are of that folder
    write_json(run.provenance(), provenance);
    std::vector<fs::path> files = checkpoints_in(trial.kept());
    files.push_back(trial.events());
    // Training resumes from the final checkpoint, and so that comes last.
    std::ranges::copy(trial.checkpoint_files(), std::back_inserter(files));
    for (const fs::path& file : files) {
        if (fs::exists(file))
            write_file(run.path / file.lexically_relative(trial.path), MappedFile(file).bytes());
    }
}

}  // namespace tomnn::host
