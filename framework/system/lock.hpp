#pragma once

#include <boost/core/noncopyable.hpp>
#include <cstdint>
#include <filesystem>
#include <string_view>

namespace tomnn::host {

enum class Holder : std::uint8_t {
    process,  ///< alone
    family,   ///< alone, with its workers
    part,     ///< with its workers, and beside the other parts of a sweep
    guest,    ///< beside any of those: it only takes turns, or marks a run
};

/// The kernel drops it when its last holder ends, so a dead process never blocks a folder.
class FolderLock : boost::noncopyable {
  public:
    FolderLock(const std::filesystem::path& folder, Holder holder);
    ~FolderLock();

    static std::filesystem::path file_in(const std::filesystem::path& folder) {
        return folder / ".tomnn.lock";
    }

    /// Keeps other parts from the run `name`. An InputError if one of them has it.
    void claim(std::string_view name) const;

    /// Shows for as long as this lives that the run `name` is being worked on.
    void mark(std::string_view name) const;
    /// These two change nothing, and are false where the file system has no locks.
    static bool is_marked(const std::filesystem::path& folder, std::string_view name);
    static bool is_held(const std::filesystem::path& folder);

    /// While one lives, nobody else writes or reads the files that all share. It waits for them.
    class Turn : boost::noncopyable {
      public:
        explicit Turn(const FolderLock& lock);
        ~Turn();

      private:
        const FolderLock& lock_;
    };

  private:
    /// Returns an error number, or 0.
    int lock_bytes(short type, std::int64_t start, std::int64_t length) const;

    std::filesystem::path folder_;
    Holder holder_;
    int descriptor_ = -1;
};

}  // namespace tomnn::host
