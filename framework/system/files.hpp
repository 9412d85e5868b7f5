#pragma once

#include <boost/core/noncopyable.hpp>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "tomnn/error.hpp"

namespace tomnn::host {

namespace fs = std::filesystem;

/// A file of tomnn's own is not as it was written.
class DamagedFile : public InputError {
  public:
    using InputError::InputError;
};

/// A file that can be made again need not wait for the disk.
enum class Sync : std::uint8_t { now, never };

/// A file that appears whole or not at all: it is written under a temporary name, synced and
/// renamed. Failures throw, and leave any earlier version as it was.
class AtomicFile : boost::noncopyable {
  public:
    explicit AtomicFile(const fs::path& file);
    ~AtomicFile();

    void write(std::string_view bytes);
    void commit(Sync sync = Sync::now);

  private:
    fs::path file_, temporary_;
    int descriptor_ = -1;
};

void write_file(const fs::path& file, std::string_view bytes, Sync sync = Sync::now);

/// A file that is written where it stands, so that a reader who has it open can follow it.
class GrowingFile : boost::noncopyable {
  public:
    /// Writing starts at the beginning, over whatever the file holds.
    explicit GrowingFile(const fs::path& file);
    ~GrowingFile();

    void write(std::string_view bytes);
    /// Drops what lies beyond the last write.
    void cut();
    void sync();

  private:
    fs::path file_;
    int descriptor_;
};

/// Removes what killed processes left of AtomicFiles, anywhere under `folder`.
void remove_partial_files(const fs::path& folder);

/// A new folder in `parent`, which goes with all that it holds when this does.
class TemporaryFolder : boost::noncopyable {
  public:
    explicit TemporaryFolder(const fs::path& parent = fs::temp_directory_path());
    ~TemporaryFolder();
    const fs::path& path() const { return path_; }

  private:
    fs::path path_;
};

/// A file's bytes, without reading them all into memory. A missing one is an InputError.
class MappedFile : boost::noncopyable {
  public:
    explicit MappedFile(const fs::path& file);
    ~MappedFile();

    std::string_view bytes() const { return {static_cast<const char*>(address_), size_}; }

  private:
    void* address_ = nullptr;
    std::size_t size_ = 0;
};

std::uint64_t hash_of(std::string_view bytes);
/// XXH3 of a file in hexadecimal; empty if there is none.
std::string checksum_now(const fs::path& file);
/// The same for all files behind a path (see tomnn/file_sets.hpp), with their names within it.
std::string checksum_now_of_set(const fs::path& path);
/// Whether it is there, or is a glob that finds a file, or goes on inside a file.
bool leads_somewhere(const fs::path& path);
/// checksum_now_of_set(), worked out once.
const std::string& checksum_of(const fs::path& path);
/// All that checksum_of() has worked out, by path.
std::map<std::string, std::string>& first_checksums();
bool changed_since_first_checksum(const fs::path& path);

/// `text` as one harmless part of a path. Text that had to change gets a hash, to stay distinct.
std::string file_name_for(std::string_view text, std::size_t max_length = 120);

/// Empty if it is not set.
std::string_view environment_variable(const char* name);

/// bin/tomnn, also where the process is Python's.
fs::path& program_file();
/// Beside that, in a build folder and in an installation alike.
fs::path library_folder();
fs::path share_folder();

}  // namespace tomnn::host
