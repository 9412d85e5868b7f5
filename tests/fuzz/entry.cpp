#include <cstdint>
#include <cstdlib>

#include "targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
    static const auto target = [] {
        const char* name = std::getenv("FUZZ_TARGET");
        return fuzz::targets().at(name != nullptr ? name : "manifest");
    }();
    fuzz::feed(target, {reinterpret_cast<const char*>(bytes), size});
    return 0;
}
