#include "loading.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <functional>

#include "tomnn/file_sets.hpp"
#include "tomnn/text.hpp"

namespace data_file {
namespace {

/// The file's name without its ending, behind the last `folders` of its path.
/// A glob is named by its other letters or, if it has none, by its folder.
std::string end_of(std::filesystem::path file, int folders) {
    const auto is_all_marks = [](const std::string& name) {
        return name.find_first_not_of("*?") == name.npos;
    };
    while (file.has_relative_path() && is_all_marks(tomnn::bare_name(file)))
        file = file.parent_path();
    std::string name = tomnn::bare_name(file).substr(0, 64);
    if (std::erase_if(name, [](char byte) { return byte == '*' || byte == '?'; }) > 0) {
        name.erase(0, name.find_first_not_of("_-."));
        name.erase(name.find_last_not_of("_-.") + 1);
    }
    for (auto above = file.parent_path(); folders-- > 0; above = above.parent_path())
        name.insert(0, above.filename().string().substr(0, 40) + "_");
    std::ranges::replace_if(name, std::not_fn(tomnn::is_name_byte), '_');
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
