#include "documents.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "tomnn/error.hpp"
#include "tomnn/file_sets.hpp"
#include "tomnn/text.hpp"

namespace data_file {
namespace {

namespace fs = std::filesystem;
using tomnn::InputError;

bool is_packed(const fs::path& file) {
    using namespace std::string_view_literals;
    if (std::error_code error; !fs::is_regular_file(file, error))
        return false;  // a pipe is read once
    std::string start(8, ' ');
    std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
    return file.extension() == ".tar" || (start.starts_with("BZh") && start.ends_with("1AY&")) ||
           std::ranges::any_of(std::array{"\x1f\x8b"sv, "\xfd\x37zXZ"sv, "\x28\xb5\x2f\xfd"sv,
                                          "PK\3\4"sv, "PK\5\6"sv, "PAR1\x15"sv, "ARROW1\0"sv,
                                          "\xff\xff\xff\xff"sv, "\xd0\xcf\x11\xe0"sv},
                               [&](std::string_view mark) { return start.starts_with(mark); });
}

/// What the program prints. `file` starts a message.
std::string output_of(std::vector<std::string> words, const std::string& file) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot open a pipe");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    pid_t process = 0;
    const int error =
        posix_spawnp(&process, pointers[0], &actions, nullptr, pointers.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    std::string output;
    std::array<char, 1 << 16> block{};
    for (ssize_t size = 0; (size = read(ends[0], block.data(), block.size())) != 0;) {
        if (size < 0 && errno != EINTR) break;
        output.append(block.data(), std::max<ssize_t>(size, 0));
    }
    close(ends[0]);
    int status = 0;
    while (error == 0 && waitpid(process, &status, 0) < 0 && errno == EINTR) {
    }
    if (error == 0 && status == 0) return output;
    throw InputError(
        fmt::format("{}: unpacking it needs Python, and {} {}. TOMNN_PYTHON can name another", file,
                    words[0], error != 0 ? "does not start" : "has failed"));
}

std::vector<Document> unpacked(const fs::path& file, const std::string& wanted, std::size_t room,
                               const tomnn::TaskSetup& setup) {
    const std::string output =
        output_of({setup.python, setup.share_folder / "python/tomnn_unpack.py", file, wanted,
                   std::to_string(room)},
                  file);
    std::vector<Document> documents;
    for (std::string_view rest = output; !rest.empty();) {
        const std::string_view line = rest.substr(0, rest.find('\n'));
        const auto header = nlohmann::json::parse(line);
        if (header.contains("error")) throw InputError(header["error"].get<std::string>());
        const std::string_view bytes =
            rest.substr(line.size() + 1, header["size"].get<std::size_t>());
        documents.push_back({header["name"], std::string(bytes), header["format"]});
        rest.remove_prefix(line.size() + 1 + bytes.size());
    }
    return documents;
}

/// What a data set has beside its data.
bool is_accessory(const fs::path& file) {
    static const std::set<std::string> endings{".md",   ".trace", ".py",   ".pdf",  ".png",  ".jpg",
                                               ".yaml", ".yml",   ".toml", ".lock", ".html", ".sh"};
    static const std::set<std::string> names{"readme",        "license",     "licence",
                                             "notice",        "citation",    "dataset_info",
                                             "dataset_infos", "dataset_dict"};
    return endings.contains(tomnn::lower_case(file.extension().string())) ||
           names.contains(tomnn::lower_case(tomnn::bare_name(file))) ||
           file.filename() == "state.json" || file.filename().native().starts_with("~$");
}

/// The first word of the name that stands for a split, if any.
std::string split_word_in(std::string name) {
    static const std::set<std::string_view> words{
        "train", "training", "dev", "val", "valid", "validation", "eval", "test", "testing"};
    name = tomnn::lower_case(name);
    std::ranges::replace_if(name, [](char byte) { return byte < 'a' || byte > 'z'; }, ' ');
    for (const std::string_view word : tomnn::split_text(name, ' ')) {
        if (words.contains(word)) return std::string(word);
    }
    return "";
}

/// The length of the folders that all their names start with.
std::size_t shared_folders(const std::vector<Document>& documents) {
    const std::string& first = documents[0].name;
    std::size_t shared = first.size();
    for (const Document& document : documents)
        shared = std::min<std::size_t>(
            shared, std::ranges::mismatch(first, document.name).in1 - first.begin());
    return first.rfind('/', shared - 1) + 1;
}

}  // namespace

std::vector<Document> documents_at(const std::string& path, const tomnn::TaskSetup& setup) {
    std::vector<Document> documents;
    std::size_t room = max_file_bytes;
    const auto is_passed_over = [&](const std::string& name) {
        return name != path && is_accessory(name);
    };
    for (const fs::path& file : tomnn::files_behind(path)) {
        const bool inside = path.starts_with(file.native() + "/");
        if (!inside && is_passed_over(file)) continue;
        if (!is_packed(file)) {
            if (inside)
                throw InputError(
                    fmt::format("{}: {} is no folder or archive", path, file.string()));
            room -= std::min(
                room,
                documents.emplace_back(Document{file, tomnn::read_text(file, room)}).text.size());
            continue;
        }
        for (Document& document : unpacked(file, inside ? path : file.native(), room, setup)) {
            if (is_passed_over(document.name)) continue;
            room -= std::min(room, document.text.size());
            document.text = tomnn::decode_text(document.text, document.name);
            documents.push_back(std::move(document));
        }
    }
    return documents;
}

std::vector<std::string> short_names(const std::vector<Document>& documents) {
    const std::size_t shared = shared_folders(documents);
    std::vector<std::string> names;
    for (const Document& document : documents) {
        const fs::path name = document.name.substr(shared);
        names.push_back(name.parent_path() / tomnn::bare_name(name));
    }
    return names;
}

void require_one_split(const std::vector<Document>& documents, const std::string& path,
                       const std::string& option) {
    if (documents.size() < 2) return;
    const std::size_t shared = shared_folders(documents);
    std::map<std::string, std::string> by_word;
    for (const Document& document : documents)
        by_word.emplace(split_word_in(document.name.substr(shared)), document.name);
    by_word.erase("");
    if (by_word.size() < 2) return;
    const auto own = by_word.lower_bound(option.substr(0, 3));
    std::string part = (own != by_word.end() ? own : by_word.begin())->second;
    const std::string word = split_word_in(part.substr(shared));
    const std::size_t at = tomnn::lower_case(part).find(word, shared);
    const std::size_t start = part.rfind('/', at) + 1;
    part = fmt::format("{}{}{}*", part.substr(0, start), at > start ? "*" : "",
                       part.substr(at, word.size()));
    throw InputError(fmt::format(
        "{}: it holds the files of several splits, such as {} and {}, which must not be joined. "
        "Name one split, as in:\n    {} = {}",
        path, by_word.begin()->second.substr(shared), by_word.rbegin()->second.substr(shared),
        option, tomnn::to_toml(part)));
}

}  // namespace data_file
