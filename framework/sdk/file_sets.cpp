#include "tomnn/file_sets.hpp"

#include <fnmatch.h>

#include <set>

#include "tomnn/text.hpp"

namespace tomnn {
namespace {

namespace fs = std::filesystem;

/// The ending that a compressor has added to the file's own, if any.
std::string compression_of(const fs::path& file) {
    static const std::set<std::string> endings{".gz", ".bz2", ".xz", ".zst"};
    const std::string ending = file.extension();
    return endings.contains(lower_case(ending)) ? ending : "";
}

void collect(const fs::path& above, fs::path::iterator next, const fs::path::iterator& end,
             std::set<fs::path>& files) {
    std::error_code error;
    if (!above.empty() && !fs::is_directory(above, error)) {
        if (fs::exists(above, error)) files.insert(above);
        return;
    }
    while (next != end && next->empty()) ++next;  // a '/' at the end
    // A name that exists is never a pattern, whatever marks it has.
    if (next != end && fs::exists(above / *next, error))
        return collect(above / *next, std::next(next), end, files);
    if (next != end && next->native().find_first_of("*?") == std::string::npos) return;
    const bool any_depth = next == end || *next == "**";
    if (next != end && any_depth) collect(above, std::next(next), end, files);
    for (const auto& entry : fs::directory_iterator(above.empty() ? "." : above, error)) {
        const fs::path name = entry.path().filename();
        const bool is_folder = entry.is_directory(error);
        if (name.native().starts_with('.') || name == "__MACOSX") continue;
        if (any_depth) {
            if (is_folder ? !entry.is_symlink(error) : next == end)
                collect(above / name, next, end, files);
        } else if (fnmatch(next->c_str(), name.c_str(), 0) == 0 &&
                   (is_folder || std::next(next) == end)) {
            collect(above / name, std::next(next), end, files);
        }
    }
}

}  // namespace

std::vector<fs::path> files_behind(const fs::path& path) {
    std::set<fs::path> files;
    if (!path.empty()) collect("", path.begin(), path.end(), files);
    return {files.begin(), files.end()};
}

std::string bare_name(const fs::path& file) {
    return (compression_of(file).empty() ? file : file.stem()).stem();
}

fs::path twin_of(const fs::path& file, const std::string& suffix) {
    const fs::path plain = file.parent_path() /
                           (suffix.starts_with('/') ? suffix.substr(1) : bare_name(file) + suffix);
    std::error_code error;
    return fs::exists(plain, error) || !compression_of(plain).empty()
               ? plain
               : fs::path(plain.string() + compression_of(file));
}

}  // namespace tomnn
