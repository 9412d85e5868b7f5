#include "system/python.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "system/version.hpp"
#include "system/worker.hpp"

namespace tomnn::host {

std::string python_program() {
    const std::string named(environment_variable("TOMNN_PYTHON"));
    if (!named.empty()) return named;
    const fs::path link = share_folder() / "build_python";
    return fs::is_symlink(link) && fs::exists(link) ? fs::read_symlink(link).string() : "python3";
}

std::vector<std::string> python_command(const std::string& script) {
    return {python_program(), share_folder() / script};
}

std::vector<std::string> python_host_command() {
    // PyTorch would load the system's C++ library, which may be too old for tomnn.
    Dl_info cxx_library{};
    dladdr(reinterpret_cast<const void*>(&std::terminate), &cxx_library);
    std::vector<std::string> words = python_command("python/tomnn_host.py");
    words.insert(words.end(), {cxx_library.dli_fname, libtorch_release(),
                               library_folder() / "libtomnn_engine.so", program_file()});
    return words;
}

PythonProcess& python_process() {
    static PythonProcess process;
    return process;
}

void restart_in_python() {
    const std::vector<std::string>& own = python_process().words_to_repeat;
    if (own.empty()) throw InputError("it needs Python, and this command has begun without it");
    std::vector<std::string> words = python_host_command();
    words.insert(words.end(), own.begin(), own.end());
    // Or the order of a set of strings, and so a task's data, would differ between processes.
    setenv("PYTHONHASHSEED", "0", /*overwrite=*/1);
    std::fflush(nullptr);
    execvp(words[0].c_str(), pointers_to(words).data());
    throw InputError(
        fmt::format("it needs Python, and {} does not start: {}. TOMNN_PYTHON can name a Python "
                    "with PyTorch {}",
                    words[0], std::strerror(errno), libtorch_release()));
}

void refill_pipe(const fs::path& file, std::string_view text) {
    const bool is_input = file == "/dev/stdin";
    if (std::error_code error;
        (!is_input && file.parent_path() != "/dev/fd") || fs::is_regular_file(file, error))
        return;
    const int copy = memfd_create("manifest", MFD_CLOEXEC);
    if (write(copy, text.data(), text.size()) == std::ssize(text))
        dup2(copy, is_input ? STDIN_FILENO : std::stoi(file.filename()));
    close(copy);
}

}  // namespace tomnn::host
