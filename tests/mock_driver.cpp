// Stands in for NVIDIA's libcuda.so.1, with one GPU. It writes "init" to the file MOCK_DRIVER_LOG
// when it is started, and "fork" if the process is then forked: CUDA is dead in such a child.

#include <pthread.h>

#include <cstdio>
#include <cstdlib>

namespace {

void record(const char* word) {
    const char* name = std::getenv("MOCK_DRIVER_LOG");
    if (std::FILE* file = name != nullptr ? std::fopen(name, "a") : nullptr) {
        std::fputs(word, file);
        std::fclose(file);
    }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the driver's names
extern "C" {

int cuInit(unsigned /*flags*/) {
    record("init\n");
    return pthread_atfork(nullptr, nullptr, [] { record("fork\n"); });
}
int cuDeviceGetCount(int* count) { return (*count = 1) - 1; }
int cuDeviceGet(int* device, int number) { return *device = number; }
int cuDeviceGetName(char* name, int size, int /*device*/) {
    return std::snprintf(name, size, "Mock GPU") < 0 ? 1 : 0;
}
}
// NOLINTEND(readability-identifier-naming)
