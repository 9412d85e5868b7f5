#include "model/hardware.hpp"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <c10/core/CPUAllocator.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <malloc.h>
#include <torch/version.h>

#include <cstdlib>
#include <memory>

#include "nn/dispatch.hpp"
#include "system/files.hpp"
#include "system/gpus.hpp"
#include "system/python.hpp"
#include "tomnn/nn/kernels.hpp"

namespace tomnn::host {
namespace {

/// Why LibTorch does not use a GPU that the driver lists.
std::string obstacle =
    "LibTorch's CUDA does not start on it; the driver may be too old for this PyTorch";

/// Aligns by hand. posix_memalign cuts a sliver off each block, and the slivers keep freed blocks
/// from joining, so that the heap creeps up while batches vary in size.
class TensorAllocator : public c10::Allocator {
  public:
    // oneDNN frees by the data's address alone, so the block's is kept just before the data.
    c10::DataPtr allocate(std::size_t bytes) override {
        constexpr std::size_t alignment = 64;
        std::size_t space = bytes + alignment;
        auto* block = static_cast<char*>(std::malloc(sizeof(void*) + space));
        if (block == nullptr) throw std::bad_alloc();
        void* data = block + sizeof(void*);
        std::align(alignment, bytes, data, space);
        static_cast<void**>(data)[-1] = block;
        return {data, data, release, at::kCPU};
    }
    c10::DeleterFnPtr raw_deleter() const override { return release; }
    void copy_data(void* to, const void* from, std::size_t bytes) const override {
        default_copy_data(to, from, bytes);
    }

  private:
    static void release(void* data) {
        if (data != nullptr) std::free(static_cast<void**>(data)[-1]);
    }
};

}  // namespace

void use_threads(int threads) {
    // Setting them has MKL start threads inside LibTorch's own, which slows plain PyTorch by a
    // quarter. So a worker in Python is started with the right number.
    if (!python_process().is_this || at::get_num_threads() != threads) at::set_num_threads(threads);
    // By default each large tensor goes back to the kernel, and every page of the next one faults.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    static TensorAllocator allocator;
    c10::SetCPUAllocator(&allocator);
}

void open_cuda_library() {
    if (!has_gpu_driver()) return;
    Dl_info place{};
    dladdr(reinterpret_cast<const void*>(&at::get_parallel_info), &place);
    const fs::path library = fs::path(place.dli_fname).replace_filename("libtorch_cuda.so");
    if (!fs::exists(library)) {
        obstacle =
            "this tomnn is built on a LibTorch for CPUs; install its wheel, or build it on "
            "a CUDA LibTorch";
    } else if (dlopen(library.c_str(), RTLD_LAZY | RTLD_GLOBAL) == nullptr) {
        obstacle = fmt::format("LibTorch's CUDA library does not load ({})", dlerror());
    }
}

int usable_gpus() { return gpus().empty() ? 0 : static_cast<int>(at::getNumGPUs()); }

int gpus_for(const TrainOptions& train) {
    if (train.device == "cpu") return 0;
    if (usable_gpus() == 0 && train.device == "cuda") {
        train.given.reject(
            "device",
            fmt::format("needs a GPU, and {}. Or use \"auto\" or \"cpu\"",
                        gpus().empty() ? "CUDA's driver is missing or finds none" : obstacle));
    }
    return usable_gpus();
}

std::optional<std::string> unusable_gpu() {
    if (gpus().empty() || usable_gpus() > 0) return std::nullopt;
    return fmt::format("this machine's {} is not used: {}", gpus()[0].name, obstacle);
}

std::optional<std::string> unused_gpu_warning(const TrainOptions& train) {
    const auto problem = train.device == "auto" ? unusable_gpu() : std::nullopt;
    if (!problem) return std::nullopt;
    return *problem + R"(. With train.device = "cpu" this is not said)";
}

std::string libtorch_version() { return TORCH_VERSION; }
std::string kernels_in_use() { return nn::current_kernels(); }

}  // namespace tomnn::host
