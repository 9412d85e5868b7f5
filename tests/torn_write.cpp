// Preloaded, it kills the process group half-way through a write to a checkpoint's file: write
// number TORN_WRITE of the process.

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <string>

extern "C" ssize_t write(int descriptor, const void* bytes, std::size_t size) {
    static long writes = 0;
    std::array<char, 4096> name{};
    const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
    const bool to_checkpoint = readlink(link.c_str(), name.data(), name.size() - 1) > 0 &&
                               std::string(name.data()).find("/checkpoint/") != std::string::npos;
    const bool tear =
        to_checkpoint && ++writes == std::strtol(std::getenv("TORN_WRITE"), nullptr, 10);
    const ssize_t written = syscall(SYS_write, descriptor, bytes, tear ? size / 2 : size);
    if (tear) kill(0, SIGKILL);
    return written;
}
