#include "store/archive.hpp"

#include <fmt/format.h>

#include "system/lock.hpp"
#include "system/program.hpp"

namespace tomnn::host {
namespace {

/// Files of one folder stay together, since a reader may look beside its file.
/// The folder from which an input keeps its path: its own, or the one above a glob's.
fs::path base_of(const fs::path& input) {
    const std::size_t mark = input.native().find_first_of("*?");
    if (mark == std::string::npos) return input.parent_path();
    return fs::path(input.native().substr(0, mark + 1)).parent_path().parent_path();
}

/// Where `file`, which is `input` or one of its files, lies in an archive.
fs::path packed_place(const fs::path& input, const fs::path& file) {
    return reproduction_folder("") / "inputs" /
           fmt::format("{:08x}", hash_of(base_of(input).string()) >> 32) /
           file.lexically_relative(base_of(input));
}

/// Its copy from an archive, or else itself.
fs::path checked_input(const fs::path& output, const std::string& input,
                       const std::string& checksum) {
    const fs::path packed = fs::absolute(output / packed_place(input, input));
    const fs::path found = leads_somewhere(packed) ? packed : fs::path(input);
    if (leads_somewhere(found) && checksum_of_input(found) == checksum) return found;
    throw InputError(fmt::format("{} {} since the runs of {} read it; restore it", found.string(),
                                 leads_somewhere(found) ? "has changed" : "has gone",
                                 output.string()));
}

bool is_packed(const fs::path& place) {
    static const std::set<fs::path> own{"tomnn.json",  "runs",        "results.csv",
                                        "history.csv", "report.html", "figures",
                                        "tuning",      "tuning.csv",  "reproduction"};
    const bool of_trial = *place.begin() == "tuning";
    return own.contains(*place.begin()) && place.parent_path().filename() != "checkpoint" &&
           place.filename() != FolderLock::file_in("") &&
           !(of_trial && place.extension() == ".safetensors");
}

}  // namespace

std::vector<std::string> pack(const fs::path& output, const fs::path& archive) {
    const TemporaryFolder work(fs::absolute(archive).parent_path());
    const auto link = [&](const fs::path& file, const fs::path& place) {
        const fs::path target = work.path() / "tomnn" / place;
        fs::create_directories(target.parent_path());
        if (!fs::exists(target)) fs::create_symlink(fs::absolute(file), target);
    };
    for (const fs::path& file : files_of_input(output)) {
        if (const fs::path place = file.lexically_relative(output); is_packed(place))
            link(file, place);
    }
    std::set<std::string> inputs;
    for (const KeptManifest& kept : kept_manifests(output)) {
        for (const auto& [input, checksum] : kept.checksums) {
            const fs::path found = checked_input(output, input, checksum);
            for (const fs::path& file : files_of_input(found))
                link(file,
                     packed_place(
                         input, file == found
                                    ? fs::path(input)
                                    : (input / file.lexically_relative(found)).lexically_normal()));
            inputs.insert(input);
        }
    }
    const fs::path made = work.path() / "archive";
    run_program({"tar", "--create", "--gzip", "--dereference", "--hard-dereference", "--sort=name",
                 "--owner=0", "--group=0", "--numeric-owner", "--file", made, "--directory",
                 work.path(), "tomnn"});
    fs::rename(made, archive);
    return {inputs.begin(), inputs.end()};
}

void unpack(const fs::path& archive, const fs::path& folder) {
    const TemporaryFolder work(fs::absolute(folder).parent_path());
    const auto refuse = [&](std::string_view cause) {
        throw InputError(
            fmt::format("{} is no archive of 'tomnn pack': {}", archive.string(), cause));
    };
    try {
        run_program({"tar", "--extract", "--no-same-owner", "--no-same-permissions", "--file",
                     fs::absolute(archive), "--directory", work.path()});
    } catch (const std::runtime_error& error) {
        refuse(error.what());
    }
    for (const auto& entry : fs::recursive_directory_iterator(work.path())) {
        if (entry.is_symlink()) refuse("it holds a link");
    }
    if (kept_manifests(work.path() / "tomnn").empty()) refuse("it holds no manifest");
    fs::rename(work.path() / "tomnn", folder);
}

Manifest open_kept(const fs::path& output, const KeptManifest& kept) {
    std::map<std::string, std::string> places;
    for (const auto& [input, checksum] : kept.checksums)
        places[input] = checked_input(output, input, checksum);
    const auto redirect = [&](Entry& entry) {
        const auto move = [&](std::string& text) {
            for (fs::path input = text; input.has_relative_path(); input = input.parent_path()) {
                if (!places.contains(input)) continue;
                text.replace(0, input.native().size(), places.at(input));  // it may go on inside
                return;
            }
        };
        if (!entry.value) return;
        if (auto* one = std::get_if<std::string>(&*entry.value)) move(*one);
        if (auto* many = std::get_if<std::vector<std::string>>(&*entry.value))
            std::ranges::for_each(*many, move);
    };
    Manifest manifest =
        load_manifest(reproduction_folder(output) / kept.folder / "manifest.toml", {});
    for (PlacedLayer& placed : manifest.layers) each_entry(placed.layer, redirect);
    return merge_layers(manifest.file, manifest.layers);
}

}  // namespace tomnn::host
