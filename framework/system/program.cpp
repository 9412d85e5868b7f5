#include "system/program.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "system/worker.hpp"
#include "tomnn/text.hpp"

namespace tomnn::host {

namespace {

/// It closes the file.
std::string content_of(int descriptor) {
    std::string text(std::max<off_t>(0, lseek(descriptor, 0, SEEK_END)), ' ');
    text.resize(std::max<ssize_t>(0, pread(descriptor, text.data(), text.size(), 0)));
    close(descriptor);
    return text;
}

}  // namespace

std::string run_program(std::vector<std::string> words) {
    const int output = memfd_create("output", MFD_CLOEXEC),
              errors = memfd_create("errors", MFD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    pid_t id = 0;
    const int error =
        posix_spawnp(&id, words[0].c_str(), &actions, nullptr, pointers_to(words).data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    int status = 0;
    while (error == 0 && waitpid(id, &status, 0) < 0 && errno == EINTR) {
    }
    std::string printed = content_of(output);
    const std::string said = (content_of(errors) + printed).substr(0, 2000);
    if (error != 0)
        throw std::runtime_error(
            fmt::format("cannot start {}: {}", words[0], std::strerror(error)));
    if (status != 0) throw std::runtime_error(fmt::format("{} failed: {}", words[0], trim(said)));
    return printed;
}

}  // namespace tomnn::host
