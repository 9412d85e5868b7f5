#include "system/gpus.hpp"

#include <dlfcn.h>

#include <array>

namespace tomnn::host {
namespace {

void* gpu_driver() {
    static void* const library = dlopen("libcuda.so.1", RTLD_LAZY);
    return library;
}

/// Whether the call succeeded.
template <class... Arguments>
bool ask_driver(const char* name, Arguments... arguments) {
    void* function = dlsym(gpu_driver(), name);
    return function != nullptr &&
           reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

std::vector<Gpu> list_gpus() {
    constexpr int capability_major = 75;  // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
    int count = 0;
    if (!has_gpu_driver() || !ask_driver("cuInit", 0U) || !ask_driver("cuDeviceGetCount", &count)) {
        return {};
    }
    std::vector<Gpu> found(count);
    for (int number = 0; number < count; ++number) {
        int device = 0;
        std::array<char, 256> name{};
        std::size_t bytes = 0;
        ask_driver("cuDeviceGet", &device, number);
        ask_driver("cuDeviceGetName", name.data(), static_cast<int>(name.size()) - 1, device);
        ask_driver("cuDeviceGetAttribute", &found[number].capability, capability_major, device);
        ask_driver("cuDeviceTotalMem_v2", &bytes, device);
        found[number].name = name.data();
        found[number].bytes = static_cast<double>(bytes);
    }
    return found;
}

}  // namespace

bool has_gpu_driver() { return gpu_driver() != nullptr; }

const std::vector<Gpu>& gpus() {
    static const std::vector<Gpu> all = list_gpus();
    return all;
}

}  // namespace tomnn::host
