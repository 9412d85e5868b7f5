#include "store/output_folder.hpp"

#include <fmt/format.h>

#include "store/repair.hpp"

namespace tomnn::host {
namespace {

fs::path claimable(const fs::path& folder, Purpose purpose) {
    if (const auto index = index_or_salvage(folder)) {
        const std::string& command = index->command;
        if (purpose == Purpose::own_report ? command != command_for(purpose)
                                           : command == command_for(purpose)) {
            return folder;
        }
        throw InputError(
            fmt::format("{} holds the output of 'tomnn {}'{}, which this would overwrite; choose "
                        "another folder with --out",
                        folder.string(), command, command == "report" ? " on other folders" : ""));
    }
    std::error_code error;
    for (const char* name : {"tomnn.json", "runs", "results.csv", "history.csv", "report.html",
                             "figures", "tuning", "tuning.csv", "reproduction"}) {
        if (fs::exists(folder / name, error)) {
            throw InputError(
                fmt::format("{} holds '{}', which tomnn did not write; it is left alone. Choose "
                            "another folder with --out",
                            folder.string(), name));
        }
    }
    if (purpose == Purpose::scoring && fs::exists(answers_file(folder), error)) {
        throw InputError(fmt::format(
            "{} belongs to no runs here, and is left alone; choose another folder with --out",
            answers_file(folder).string()));
    }
    return folder;
}

Holder holder_for(Purpose purpose, bool as_part) {
    if (purpose == Purpose::own_report) return Holder::guest;
    if (purpose != Purpose::training) return Holder::process;
    return as_part ? Holder::part : Holder::family;
}

/// A stranger's folder is refused before it gets a lock file. But another part may be half-way
/// through making this one, and then it can only be judged in turn.
fs::path lockable(const fs::path& folder, Purpose purpose, bool as_part) {
    try {
        return claimable(folder, purpose);
    } catch (const InputError&) {
        if (!as_part || !fs::exists(FolderLock::file_in(folder))) throw;
        return folder;
    }
}

}  // namespace

std::string command_for(Purpose purpose) {
    if (purpose == Purpose::training) return "run";
    if (purpose == Purpose::scoring) return "score";
    return purpose == Purpose::evaluation ? "evaluate" : "report";
}

OutputFolder::OutputFolder(const fs::path& path, Purpose purpose, bool as_part)
    : path_(lockable(path, purpose, as_part)),
      purpose_(purpose),
      lock_(path, holder_for(purpose, as_part)) {
    if (!as_part) return;
    const FolderLock::Turn turn(lock_);
    claimable(path, purpose);
}

}  // namespace tomnn::host
