#include "system/lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <thread>

#include "system/files.hpp"

namespace tomnn::host {
namespace {

// The lock file is empty. Locks on its bytes stand for presence, the turn, and each run's claim and
// mark.
constexpr std::int64_t presence_byte = 0, turn_byte = 1, first_run_byte = 2;

std::int64_t claim_byte(std::string_view run) {
    return first_run_byte + 2 * static_cast<std::int64_t>(hash_of(run) >> 3);
}
std::int64_t mark_byte(std::string_view run) { return claim_byte(run) + 1; }

struct flock byte_range(short type, std::int64_t start, std::int64_t length) {
    return {.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length, .l_pid = 0};
}

bool is_taken(int error) { return error == EAGAIN || error == EACCES; }

bool is_locked(const fs::path& file, std::int64_t byte) {
    const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return false;
    struct flock range = byte_range(F_WRLCK, byte, 1);
    const bool locked = fcntl(descriptor, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
    close(descriptor);
    return locked;
}

}  // namespace

FolderLock::FolderLock(const fs::path& folder, Holder holder) : folder_(folder), holder_(holder) {
    std::error_code error;
    fs::create_directories(folder, error);
    descriptor_ = open(
        file_in(folder).c_str(),
        O_RDWR | O_CREAT | (holder == Holder::family || holder == Holder::part ? 0 : O_CLOEXEC),
        0666);
    if (descriptor_ < 0) {
        throw InputError(fmt::format("cannot write to {}: {}; choose another folder with --out",
                                     folder.string(),
                                     error ? error.message() : std::strerror(errno)));
    }
    if (holder == Holder::guest) return;
    const int failure = lock_bytes(holder == Holder::part ? F_RDLCK : F_WRLCK, presence_byte, 1);
    // A file system without locks is used unlocked, but not by several at once.
    if (failure == 0 || (!is_taken(failure) && holder != Holder::part)) return;
    close(descriptor_);
    throw InputError(
        is_taken(failure)
            ? fmt::format("{} is locked: another tomnn is using it; wait for that one, or choose "
                          "another folder with --out",
                          folder.string())
            : fmt::format("--part: the file system of {} has no locks ({}); choose another --out",
                          folder.string(), std::strerror(failure)));
}

FolderLock::~FolderLock() { close(descriptor_); }

int FolderLock::lock_bytes(short type, std::int64_t start, std::int64_t length) const {
    struct flock range = byte_range(type, start, length);
    // The workers of a host that was just killed take a moment to go.
    for (int tries = 0; fcntl(descriptor_, F_OFD_SETLK, &range) != 0; ++tries) {
        if (!is_taken(errno) || tries == 25) return errno;
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    return 0;
}

void FolderLock::claim(std::string_view name) const {
    if (holder_ != Holder::part) return;
    if (lock_bytes(F_WRLCK, claim_byte(name), 1) == 0) return;
    throw InputError(
        fmt::format("{} is locked: another part is working on {}; give each job its own I and the "
                    "same N in --part I/N",
                    folder_.string(), name));
}

void FolderLock::mark(std::string_view name) const { lock_bytes(F_RDLCK, mark_byte(name), 1); }

bool FolderLock::is_marked(const fs::path& folder, std::string_view name) {
    return is_locked(file_in(folder), mark_byte(name));
}

bool FolderLock::is_held(const fs::path& folder) {
    return is_locked(file_in(folder), presence_byte);
}

FolderLock::Turn::Turn(const FolderLock& lock) : lock_(lock) {
    struct flock range = byte_range(F_WRLCK, turn_byte, 1);
    while (fcntl(lock.descriptor_, F_OFD_SETLKW, &range) != 0) {
        if (errno == EINTR) continue;
        if (lock.holder_ != Holder::part) return;  // the file system has no locks
        throw std::system_error(errno, std::generic_category(),
                                "cannot lock " + lock.folder_.string());
    }
}

FolderLock::Turn::~Turn() { lock_.lock_bytes(F_UNLCK, turn_byte, 1); }

}  // namespace tomnn::host
