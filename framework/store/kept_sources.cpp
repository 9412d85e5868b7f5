#include "store/kept_sources.hpp"

#include "store/stored_texts.hpp"

namespace tomnn::host {
namespace {

fs::path list_of_parts(const RunFolder& run) { return run.sources() / "parts.json"; }

/// `part` is an entry of that list.
bool is_unchanged(const Json& part, const fs::path& kept) {
    return std::ranges::all_of(part.at("files").items(), [&](const auto& file) {
        return checksum_now(file.value().template get<std::string>()) ==
               checksum_now(kept / file.key());
    });
}

}  // namespace

void keep_sources(const RunFolder& run, const RunSpec& spec) {
    Json parts = read_json_or_empty(list_of_parts(run));
    for (const Component* component : spec.components()) {
        for (const PythonSource& source : component->plugin->sources) {
            Json origins = Json::object();
            for (const PythonSource::File& file : source.files) {
                write_file(run.sources() / source.checksum / file.place, file.text);
                origins[file.place] = file.origin;
            }
            parts[source.reference] = {{"checksum", source.checksum},
                                       {"entry", source.entry},
                                       {"files", origins},
                                       {"packages", source.packages}};
        }
    }
    if (!parts.empty()) write_json(list_of_parts(run), parts);
}

void prefer_kept_sources(const RunFolder& run, Manifest& manifest) {
    const Json parts = read_json_or_empty(list_of_parts(run));
    const auto redirect = [&](std::string& reference) {
        if (!parts.contains(reference)) return;
        try {
            const Json& part = parts.at(reference);
            const fs::path kept =
                fs::absolute(run.sources()) / part.at("checksum").get<std::string>();
            if (fs::exists(kept) && !is_unchanged(part, kept))
                reference = kept / part.at("entry").get<std::string>();
        } catch (const Json::exception&) {
            throw DamagedFile(list_of_parts(run).string() + " is damaged; remove it");
        }
    };
    each_stored_text(manifest, redirect);
}

}  // namespace tomnn::host
