#pragma once

#include <optional>
#include <string>

#include "manifest/host_options.hpp"

namespace tomnn::host {

/// Sets this process's threads, and keeps freed memory for the next step.
void use_threads(int threads);

/// Opens LibTorch's CUDA library on a machine that has a driver, and spares the others the time.
/// It must come before any other use of LibTorch, which looks for CUDA only once.
void open_cuda_library();

/// Those that LibTorch can use.
int usable_gpus();
/// How many GPUs such runs are spread over; 0 for the CPU. Asking for one where there is none is
/// an InputError.
int gpus_for(const TrainOptions& train);
/// If the machine has a GPU that LibTorch cannot use: which, and why.
std::optional<std::string> unusable_gpu();
/// What to tell the user if "auto" takes the CPU on a machine that has a GPU.
std::optional<std::string> unused_gpu_warning(const TrainOptions& train);

std::string libtorch_version();
std::string kernels_in_use();

}  // namespace tomnn::host
