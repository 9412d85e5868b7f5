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

void run_program(std::vector<std::string> words) {
    const int output = memfd_create("output", MFD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
        posix_spawn_file_actions_adddup2(&actions, output, stream);
    pid_t id = 0;
    const int error =
        posix_spawnp(&id, words[0].c_str(), &actions, nullptr, pointers_to(words).data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    int status = 0;
    while (error == 0 && waitpid(id, &status, 0) < 0 && errno == EINTR) {
    }
    std::string said(2000, ' ');
    said.resize(std::max<ssize_t>(0, pread(output, said.data(), said.size(), 0)));
    close(output);
    if (error != 0)
        throw std::runtime_error(
            fmt::format("cannot start {}: {}", words[0], std::strerror(error)));
    if (status != 0) throw std::runtime_error(fmt::format("{} failed: {}", words[0], trim(said)));
}

}  // namespace tomnn::host
