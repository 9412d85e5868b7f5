#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "store/archive.hpp"

namespace tomnn::cli {
namespace {

int pack(const Arguments& arguments) {
    const std::filesystem::path folder = arguments.text("DIR");
    require_reproducible(folder);
    const std::filesystem::path archive =
        arguments.text("out", weakly_canonical(folder).filename().string() + ".tar.gz");
    if (exists(symlink_status(archive)))
        throw InputError(archive.string() +
                         " exists, and is left alone; choose another file with --out");
    for (const std::string& input : host::pack(folder, archive)) say("It holds a copy of " + input);
    fmt::print("{}\n", archive.string());
    return 0;
}

}  // namespace

void require_reproducible(const std::filesystem::path& folder) {
    if (const std::string command = host::read_index(folder).command; command != "run") {
        throw InputError(fmt::format("{} is the output of 'tomnn {}'; name that of 'tomnn run'",
                                     folder.string(), command));
    }
    std::set<std::string> kept;
    for (const host::KeptManifest& manifest : host::kept_manifests(folder))
        kept.insert(manifest.runs.begin(), manifest.runs.end());
    const std::vector<host::RunFolder> runs = host::runs_in(folder);
    for (const host::RunFolder& run : runs) {
        if (kept.contains(run.name())) continue;
        throw InputError(
            fmt::format("{} does not hold the manifest of {}. Run the command that made it again, "
                        "which keeps that and trains no finished run",
                        folder.string(), run.name()));
    }
    if (std::ranges::none_of(runs, &host::RunFolder::finished))
        throw InputError(folder.string() +
                         " has no finished run; the command that made it resumes");
}

Command pack_command() {
    return {"pack",
            "Make one archive of an output folder, with its manifest, plugins and data",
            {{"DIR", "", "", Count::required},
             {"out", "FILE", "the archive (default: <the folder's name>.tar.gz)"}},
            pack};
}

}  // namespace tomnn::cli
