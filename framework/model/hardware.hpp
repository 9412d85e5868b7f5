#pragma once

#include <string>

#include "manifest/host_options.hpp"
#include "system/worker.hpp"

namespace tomnn::host {

/// Sets this process's threads, and keeps freed memory for the next step.
void use_threads(int threads);

/// Of the first GPU; 0 without one. A worker asks, so that this process takes none of it.
double gpu_memory();
/// That worker: the service "gpu".
int serve_gpu_memory(const Json& request, const Send& send);
/// Whether the run will use a GPU. Asking for one where there is none is an InputError.
bool uses_gpu(const TrainOptions& train);

std::string libtorch_version();
std::string kernels_in_use();

}  // namespace tomnn::host
