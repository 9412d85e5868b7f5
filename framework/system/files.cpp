#include "system/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#include <boost/dll/runtime_symbol_info.hpp>
#include <cstring>
#include <utility>

#include "tomnn/file_sets.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {
namespace {

constexpr std::string_view partial_suffix = ".tomnn-partial";

fs::path prefix() { return program_file().parent_path().parent_path(); }

[[noreturn]] void fail_to_write(const fs::path& file) {
    const std::string cause = std::strerror(errno);
    throw std::runtime_error(
        fmt::format("cannot write {}: {}. What was saved before is intact; make room or "
                    "give write access, then run the same command again",
                    file.string(), cause));
}

/// Errors speak of `shown`.
int open_to_write(const fs::path& file, int flags, const fs::path& shown) {
    std::error_code error;
    fs::create_directories(file.parent_path(), error);
    errno = error.value();
    const int descriptor =
        error ? -1 : open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
    if (descriptor < 0) fail_to_write(shown);
    return descriptor;
}

void write_all(int descriptor, std::string_view bytes, const fs::path& shown) {
    while (!bytes.empty()) {
        const ssize_t written = write(descriptor, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) fail_to_write(shown);
        bytes.remove_prefix(std::max<ssize_t>(written, 0));
    }
}

}  // namespace

AtomicFile::AtomicFile(const fs::path& file)
    : file_(fs::absolute(file)),
      temporary_(file_.parent_path() /
                 fmt::format(".{:016x}{}", hash_of(file_.filename().string()), partial_suffix)),
      descriptor_(open_to_write(temporary_, O_TRUNC, file_)) {}

AtomicFile::~AtomicFile() {
    if (descriptor_ < 0) return;
    close(descriptor_);
    unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) { write_all(descriptor_, bytes, file_); }

void AtomicFile::commit(Sync sync) {
    if ((sync == Sync::now && fsync(descriptor_) != 0) ||
        rename(temporary_.c_str(), file_.c_str()) != 0)
        fail_to_write(file_);
    close(std::exchange(descriptor_, -1));
    if (sync == Sync::never) return;
    // The new name must reach the disk before an older checkpoint is removed. Some network file
    // systems cannot sync a folder, which is no reason to fail.
    if (const int folder = open(file_.parent_path().c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

GrowingFile::GrowingFile(const fs::path& file)
    : file_(fs::absolute(file)), descriptor_(open_to_write(file_, 0, file_)) {}

GrowingFile::~GrowingFile() { close(descriptor_); }

void GrowingFile::write(std::string_view bytes) { write_all(descriptor_, bytes, file_); }

void GrowingFile::cut() {
    if (ftruncate(descriptor_, lseek(descriptor_, 0, SEEK_CUR)) != 0) fail_to_write(file_);
}

void GrowingFile::sync() {
    if (fdatasync(descriptor_) != 0) fail_to_write(file_);
}

void write_file(const fs::path& file, std::string_view bytes, Sync sync) {
    AtomicFile target(file);
    target.write(bytes);
    target.commit(sync);
}

void remove_partial_files(const fs::path& folder) {
    std::error_code absent;
    for (const auto& entry : fs::recursive_directory_iterator(folder, absent)) {
        if (entry.path().string().ends_with(partial_suffix)) fs::remove(entry.path(), absent);
    }
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
    fs::create_directories(parent);
    std::string name = fs::absolute(parent) / ".tomnn-XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
        throw std::system_error(errno, std::generic_category(),
                                "cannot write in " + parent.string());
    path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code error;
    fs::remove_all(path_, error);
}

MappedFile::MappedFile(const fs::path& file) {
    std::error_code error;
    size_ = fs::file_size(file, error);
    if (!error && size_ > 0) {
        const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
        address_ = descriptor < 0 ? MAP_FAILED
                                  : mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor, 0);
        if (address_ == MAP_FAILED) error.assign(errno, std::generic_category());
        if (descriptor >= 0) close(descriptor);
    }
    if (error) {
        throw InputError(fmt::format("{}: cannot read it: {}", file.string(), error.message()));
    }
}

MappedFile::~MappedFile() {
    if (address_ != nullptr) munmap(address_, size_);
}

std::uint64_t hash_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string checksum_now(const fs::path& file) {
    std::error_code error;
    if (!fs::is_regular_file(file, error)) return "";
    return fmt::format("{:016x}", hash_of(MappedFile(file).bytes()));
}

std::string checksum_now_of_set(const fs::path& path) {
    const std::vector<fs::path> files = files_behind(path);
    if (files.empty() || files[0] == path) return checksum_now(path);
    std::string all;
    for (const fs::path& file : files) {
        const bool inside = path.native().starts_with(file.native() + "/");
        all += (inside ? path.lexically_relative(file) : file.lexically_relative(path)).string();
        all += checksum_now(file);
    }
    return fmt::format("{:016x}", hash_of(all));
}

bool leads_somewhere(const fs::path& path) {
    std::error_code error;
    return fs::exists(path, error) || !files_behind(path).empty();
}

std::map<std::string, std::string>& first_checksums() {
    static std::map<std::string, std::string> checksums;
    return checksums;
}

const std::string& checksum_of(const fs::path& path) {
    if (!first_checksums().contains(path))
        first_checksums().emplace(path, checksum_now_of_set(path));
    return first_checksums().at(path);
}

bool changed_since_first_checksum(const fs::path& path) {
    return first_checksums().contains(path) &&
           first_checksums().at(path) != checksum_now_of_set(path);
}

std::string file_name_for(std::string_view text, std::size_t max_length) {
    std::string name;
    for (const char byte : text.substr(0, max_length)) {
        const bool inside = !name.empty() && (byte == '-' || (byte == '.' && name.back() != '.'));
        if (inside || (is_word_byte(byte) && (byte & 0x80) == 0)) {
            name += byte;
        } else if (!name.empty() && name.back() != '_') {
            name += '_';
        }
    }
    return name == text && !name.empty()
               ? name
               : fmt::format("{}{}{:08x}", name, name.empty() ? "" : "-", hash_of(text) >> 32);
}

std::string_view environment_variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

fs::path& program_file() {
    static fs::path file = boost::dll::program_location();
    return file;
}

fs::path library_folder() { return prefix() / "lib" / "tomnn"; }
fs::path share_folder() { return prefix() / "share" / "tomnn"; }

}  // namespace tomnn::host
