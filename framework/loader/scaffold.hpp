#pragma once

#include <string>

#include "system/files.hpp"

namespace tomnn::host {

/// Copies share/templates/<kind> under the new name: a folder NAME for a plugin, NAME.toml for an
/// experiment. Returns what it made, and overwrites nothing.
fs::path scaffold(const std::string& kind, const fs::path& target);

}  // namespace tomnn::host
