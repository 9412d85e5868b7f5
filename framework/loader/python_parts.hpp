#pragma once

// Plugins that are Python classes, or have some. A reference to a class is "mine.py:Net" or
// "package.module:Net", with a folder before it unless the module is installed.

#include <string>

#include "loader/loader.hpp"

namespace tomnn::host {

/// The built-in plugin that is written in Python.
inline const std::string transformers_plugin = "transformers";

/// How a Plugin::build starts that is "source <checksum> with <the versions of its packages>".
inline constexpr std::string_view source_mark = "source ";

bool is_python_reference(std::string_view reference);
/// The same class from any folder, for a reference that was written in `folder`.
std::string anchored(const std::string& reference, const fs::path& folder);
/// The value of an option that names parts, as a run's identity has it.
Value without_folders(Value value);

/// `recipe` has the "reference", and for some plugins the values of the options that choose their
/// parts. Unless this process is Python's, the command starts again in one that is.
const Plugin& python_plugin(const Json& recipe);
/// What makes those, in a process that is Python's.
void set_python_loader(Plugin (*load)(const Json& recipe));

}  // namespace tomnn::host
