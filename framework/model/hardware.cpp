#include "model/hardware.hpp"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <fmt/format.h>
#include <malloc.h>
#include <torch/version.h>

#include <cstdlib>
#include <limits>
#include <memory>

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
    at::set_num_threads(threads);
    // By default each large tensor goes back to the kernel, and every page of the next one faults.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    static TensorAllocator allocator;
    c10::SetCPUAllocator(&allocator);
}

double gpu_memory() {
    static const double bytes = [] {
        if (!at::detail::getCUDAHooks().isBuilt()) return 0.0;
        // A GPU whose size is not to be had is still a GPU: the run will say what is wrong with it.
        double size = std::numeric_limits<double>::infinity();
        each_apart("gpu", {Json(0)}, [&](std::size_t /*item*/, const Answer& answer) {
            if (answer.failure.empty()) size = answer.value;
        });
        return size;
    }();
    return bytes;
}

int serve_gpu_memory(const Json& request, const Send& send) {
    return answer_each(request, send, [](const Json& gpu) -> std::size_t {
        if (at::getNumGPUs() == 0) return 0;
        at::globalContext().lazyInitDevice(at::kCUDA);
        return c10::getDeviceAllocator(at::kCUDA)
            ->getMemoryInfo(gpu.get<c10::DeviceIndex>())
            .second;
    });
}

bool uses_gpu(const TrainOptions& train) {
    if (train.device == "cpu") return false;
    if (gpu_memory() == 0 && train.device == "cuda") {
        train.given.reject(
            "device",
            at::detail::getCUDAHooks().isBuilt()
                ? "needs a GPU, and CUDA finds none; use \"auto\" or \"cpu\""
                : "needs a CUDA LibTorch; build with TOMNN_CUDA=1, or use \"auto\" or \"cpu\"");
    }
    return gpu_memory() > 0;
}

std::string libtorch_version() { return TORCH_VERSION; }
std::string kernels_in_use() { return nn::current_kernels(); }

}  // namespace tomnn::host
