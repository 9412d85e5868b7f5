#include "engine/hardware.hpp"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <fmt/format.h>
#include <malloc.h>
#include <torch/version.h>

#include <limits>

#include "host/process.hpp"
#include "tomnn/nn/kernels.hpp"

namespace tomnn::engine {
namespace {

/// Of the first GPU; 0 without one.
double gpu_memory() {
    static const double bytes = [] {
        if (!at::detail::getCUDAHooks().isBuilt()) return 0.0;
        const host::Isolated asked = host::isolated([] {
            if (at::getNumGPUs() == 0) return std::string("0");
            at::globalContext().lazyInitDevice(at::kCUDA);
            return std::to_string(c10::getDeviceAllocator(at::kCUDA)->getMemoryInfo(0).second);
        });
        // A GPU whose size is not to be had is still a GPU: the run will say what is wrong with it.
        return asked.succeeded ? std::stod(asked.text) : std::numeric_limits<double>::infinity();
    }();
    return bytes;
}

}  // namespace

void use_threads(int threads) {
    at::set_num_threads(threads);
    // By default each large tensor goes back to the kernel, and every page of the next one faults.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
}

bool uses_gpu(const Settings& train) {
    if (train.text("device") == "cpu") return false;
    if (gpu_memory() == 0 && train.text("device") == "cuda") {
        train.reject(
            "device",
            at::detail::getCUDAHooks().isBuilt()
                ? "needs a GPU, and CUDA finds none; use \"auto\" or \"cpu\""
                : "needs a CUDA LibTorch; build with TOMNN_CUDA=1, or use \"auto\" or \"cpu\"");
    }
    return gpu_memory() > 0;
}

std::optional<std::string> memory_problem(const host::RunSpec& spec, const host::Plan& plan,
                                          int jobs, int ranks) {
    const bool gpu = spec.train.text("device") != "cpu" && gpu_memory() > 0;
    const double available = gpu ? gpu_memory() : host::usable_memory();
    const double activations =
        plan.activation_bytes / ranks / (gpu && spec.train.text("precision") != "fp32" ? 2 : 1);
    const double needed = (plan.weight_bytes + activations) * (gpu ? 1 : jobs);
    if (needed <= available) return std::nullopt;
    const bool too_large = plan.weight_bytes > available;
    const char* remedy = "raise train.accumulation, or set train.activation_checkpointing = true";
    if (plan.weight_bytes + activations <= available) remedy = "run fewer at once";
    if (too_large) remedy = "make the model smaller, or use a larger machine";
    const Settings::Entry& blamed = too_large ? spec.model.settings.entries().at("plugin")
                                              : spec.train.entries().at("batch_size");
    constexpr double gib = 1 << 30;
    return fmt::format(
        "{}: training will not fit in memory: with {} parameters it needs about {:.1f} GiB, and "
        "this {} has {:.1f}; {}",
        blamed.origin, plan.parameters, needed / gib, gpu ? "GPU" : "machine", available / gib,
        remedy);
}

std::string libtorch_version() { return TORCH_VERSION; }
std::string kernels_in_use() { return nn::current_kernels(); }

}  // namespace tomnn::engine
