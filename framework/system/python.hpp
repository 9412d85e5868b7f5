#pragma once

// The process that a Python part needs, and so do ranks that work together. Nothing embeds an
// interpreter: Python is started, and loads tomnn as a library.

#include <string>
#include <vector>

#include "system/files.hpp"

namespace tomnn::host {

/// TOMNN_PYTHON; or else, in a build folder, the Python whose PyTorch it was built on; or python3.
std::string python_program();
/// The words that run a script of the share folder with it.
std::vector<std::string> python_command(const std::string& script);
/// Those that run `tomnn` inside Python, with its own words to follow.
std::vector<std::string> python_host_command();

struct PythonProcess {
    bool is_this = false;
    bool has_parts = false;   ///< a plugin is Python's, so the workers must be too
    int workers_threads = 0;  ///< that its workers start with; 0 for PyTorch's default
    /// The words of the command, until it has done something that it must not do twice.
    std::vector<std::string> words_to_repeat;
};
PythonProcess& python_process();

/// Starts the command again from its beginning, inside Python. If it is too late for that, or there
/// is no Python, that is an InputError.
[[noreturn]] void restart_in_python();
/// If `file` is an open pipe, puts back the `text` that was read from it, for such a restart.
void refill_pipe(const fs::path& file, std::string_view text);

}  // namespace tomnn::host
