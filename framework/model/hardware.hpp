#pragma once

#include <string>

#include "manifest/host_options.hpp"

namespace tomnn::host {

/// Sets this process's threads, and keeps freed memory for the next step.
void use_threads(int threads);

/// Of the first GPU; 0 without one.
double gpu_memory();
/// Whether the run will use a GPU. Asking for one where there is none is an InputError. This
/// starts no CUDA in the calling process, which may still fork.
bool uses_gpu(const TrainOptions& train);

std::string libtorch_version();
std::string kernels_in_use();

}  // namespace tomnn::host
