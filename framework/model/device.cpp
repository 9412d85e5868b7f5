#include "model/device.hpp"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <fmt/format.h>
#include <sys/resource.h>

#include <cstdlib>

#include "model/hardware.hpp"
#include "system/files.hpp"
#include "system/gpus.hpp"
#include "system/worker.hpp"

namespace tomnn::host {

c10::Device device_for(const TrainOptions& train, Resources resources) {
    at::Context& context = at::globalContext();
    if (train.deterministic) {
        setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8", /*overwrite=*/0);
        context.setDeterministicFillUninitializedMemory(false);
    }
    context.setDeterministicAlgorithms(train.deterministic, /*warn_only=*/false);
    // cuDNN's attention builds a plan for each new shape, and batches differ in theirs.
    context.setSDPUseCuDNN(environment_variable("TOMNN_CUDNN_ATTENTION") == "1");
    context.setAllowTF32CuDNN(false);  // or its recurrences and convolutions would not be fp32
    // Or cuBLAS would add the parts of a long product in bf16.
    context.setAllowBF16ReductionCuBLAS(false);

    if (!resources.gpu) return at::kCPU;
    retire_after_this_work();  // which frees the GPU for other commands
    static const std::size_t number = [&] {
        if (resources.local_rank < 0) return claim_gpu(gpus());
        const std::size_t own = resources.local_rank % gpus().size();
        return own + claim_gpu(std::span(gpus()).subspan(own, 1));
    }();
    return {at::kCUDA, static_cast<c10::DeviceIndex>(number)};
}

std::string name_of(c10::Device device) {
    if (device.is_cuda()) {
        return fmt::format("{} ({})", device.str(), gpus().at(device.index()).name);
    }
    const int threads = at::get_num_threads();
    return fmt::format("the CPU ({} kernels, {} thread{})", kernels_in_use(), threads,
                       threads == 1 ? "" : "s");
}

double peak_memory(c10::Device device) {
    if (device.is_cuda()) {
        const auto stats = c10::getDeviceAllocator(at::kCUDA)->getDeviceStats(device.index());
        return static_cast<double>(stats.reserved_bytes[0].peak);
    }
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return 1024 * static_cast<double>(usage.ru_maxrss);
}

}  // namespace tomnn::host
