#pragma once

// Claims and locks the folder that a command writes to.

#include <string>

#include "store/folder.hpp"
#include "system/lock.hpp"

namespace tomnn::host {

/// What a folder is for. Only own_report may open one that was made for something else,
/// and it does so beside whoever is using it.
enum class Purpose : std::uint8_t { training, evaluation, scoring, joint_report, own_report };

/// The command's name, as tomnn.json records it.
std::string command_for(Purpose purpose);

/// An output folder that this process alone may write to, or the parts of a sweep.
class OutputFolder {
  public:
    /// Refuses a folder in which it would overwrite something that tomnn did not write.
    explicit OutputFolder(const fs::path& path, Purpose purpose = Purpose::training,
                          bool as_part = false);

    const fs::path& path() const { return path_; }
    Purpose purpose() const { return purpose_; }
    /// A part holds a turn of this around assign_folders(), and everybody around writing the
    /// report.
    const FolderLock& lock() const { return lock_; }

  private:
    fs::path path_;
    Purpose purpose_;
    FolderLock lock_;
};

}  // namespace tomnn::host
