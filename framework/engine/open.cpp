#include <dlfcn.h>
#include <fmt/format.h>

#include "engine/engine.hpp"

namespace tomnn::host {

const Engine& engine() {
    static const Engine* const table = [] {
        void* library = dlopen((library_folder() / "libtomnn_engine.so").c_str(), RTLD_LAZY);
        if (library == nullptr) {
            throw std::runtime_error(fmt::format(
                "LibTorch or tomnn's engine does not load; install tomnn again. {}", dlerror()));
        }
        return reinterpret_cast<const Engine* (*)()>(dlsym(library, "tomnn_engine"))();
    }();
    return *table;
}

}  // namespace tomnn::host
