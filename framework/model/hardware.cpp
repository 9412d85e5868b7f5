#include "model/hardware.hpp"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <c10/core/CPUAllocator.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <malloc.h>
#include <torch/version.h>

#include <cstdlib>
#include <memory>
#include <set>

#include "nn/dispatch.hpp"
#include "system/files.hpp"
#include "system/gpus.hpp"
#include "system/plugin_call.hpp"
#include "system/python.hpp"
#include "tomnn/nn/kernels.hpp"

namespace tomnn::host {
namespace {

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

std::string open_cuda_library() {
    Dl_info place{};
    dladdr(reinterpret_cast<const void*>(&at::get_parallel_info), &place);
    const fs::path library = fs::path(place.dli_fname).replace_filename("libtorch_cuda.so");
    if (!fs::exists(library)) {
        return "this tomnn is built on a LibTorch for CPUs; install its wheel, or build it on a "
               "CUDA LibTorch";
    }
    if (dlopen(library.c_str(), RTLD_LAZY | RTLD_GLOBAL) != nullptr) return "";
    return fmt::format("LibTorch's CUDA library does not load ({})", dlerror());
}

int usable_gpus() { return gpus().empty() ? 0 : static_cast<int>(at::getNumGPUs()); }

std::string try_gpus() {
    if (std::string obstacle = open_cuda_library(); !obstacle.empty()) return obstacle;
    if (usable_gpus() == 0)
        return "LibTorch's CUDA does not start on it; the driver may be too old for this PyTorch";
    // GPUs of one kind share their kernels, and a try leaves a context on its GPU.
    std::set<std::string> tried;
    for (int number = 0; number < usable_gpus(); ++number) {
        if (!tried.insert(gpus().at(number).name).second) continue;
        try {
            at::ones({2}, at::device({at::kCUDA, static_cast<c10::DeviceIndex>(number)}))
                .sum()
                .item();
        } catch (const std::exception&) {
            return fmt::format(
                "LibTorch runs no kernel on cuda:{} ({}); CUDA_VISIBLE_DEVICES can hide it", number,
                current_message());
        }
    }
    return "";
}

std::string libtorch_version() { return TORCH_VERSION; }
std::string kernels_in_use() { return nn::current_kernels(); }

}  // namespace tomnn::host
