#include "system/gpus.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>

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
    if (gpu_driver() == nullptr || !ask_driver("cuInit", 0U) ||
        !ask_driver("cuDeviceGetCount", &count)) {
        return {};
    }
    std::vector<Gpu> found(count);
    for (int number = 0; number < count; ++number) {
        int device = 0;
        std::array<char, 256> name{};
        std::array<unsigned char, 16> uuid{};
        std::size_t bytes = 0;
        ask_driver("cuDeviceGet", &device, number);
        ask_driver("cuDeviceGetName", name.data(), static_cast<int>(name.size()) - 1, device);
        ask_driver("cuDeviceGetAttribute", &found[number].capability, capability_major, device);
        ask_driver("cuDeviceTotalMem_v2", &bytes, device);
        ask_driver("cuDeviceGetUuid_v2", uuid.data(), device);
        found[number].uuid = fmt::format("{:02x}", fmt::join(uuid, ""));
        found[number].name = name.data();
        found[number].bytes = static_cast<double>(bytes);
    }
    return found;
}

}  // namespace

const std::vector<Gpu>& gpus() {
    static const std::vector<Gpu> all = list_gpus();
    return all;
}

// A claim is a name in Linux's abstract namespace of sockets, which needs no file and no cleaning
// up. Nothing listens on it.
std::size_t claim_gpu(std::span<const Gpu> among) {
    const int claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    for (std::size_t turn = 0;; ++turn) {
        const std::size_t place = turn % among.size();
        sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
        fmt::format_to_n(address.sun_path + 1, sizeof address.sun_path - 1, "tomnn/{}/{}",
                         among[place].uuid, turn / among.size());
        if (bind(claim, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
            errno != EADDRINUSE)
            return place;
    }
}

}  // namespace tomnn::host
