#include "loading.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "tomnn/text.hpp"

namespace data_file {
namespace {

/// The file's name without its ending, behind the last `folders` of its path.
std::string end_of(const std::filesystem::path& file, int folders) {
    std::string name = file.stem().string().substr(0, 64);
    for (auto above = file.parent_path(); folders-- > 0; above = above.parent_path())
        name.insert(0, above.filename().string().substr(0, 40) + "_");
    std::ranges::replace_if(
        name,
        [](char byte) { return byte != '-' && ((byte & 0x80) != 0 || !tomnn::is_word_byte(byte)); },
        '_');
    if (name.find_first_not_of("_-") == std::string::npos) return "test";
    return name == "train" || name == "validation" ? "test_" + name : name;
}

}  // namespace

std::vector<std::string> test_split_names(const std::vector<std::string>& files,
                                          bool with_folders) {
    constexpr int most_folders = 4;
    std::vector<std::string> names;
    for (const std::string& file : files) {
        const auto alike = [&](int folders) {
            return std::ranges::count(files, end_of(file, folders), [&](const std::string& other) {
                return end_of(other, folders);
            });
        };
        int folders = 0;
        while (with_folders && alike(folders) > alike(most_folders)) ++folders;
        const std::string wanted = end_of(file, folders);
        std::string name = wanted;
        for (int number = 2; std::ranges::count(names, name) > 0; ++number)
            name = fmt::format("{}_{}", wanted, number);
        names.push_back(name);
    }
    return names;
}

}  // namespace data_file
