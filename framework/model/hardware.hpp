#pragma once

#include <string>

namespace tomnn::host {

/// Sets this process's threads, and keeps freed memory for the next step.
void use_threads(int threads);

/// For a process that wants a GPU, since the library takes a second and 240 MB. It must come before
/// any other use of LibTorch, which looks for CUDA only once. Returns why it failed, if it did.
std::string open_cuda_library();

/// Those that LibTorch sees.
int usable_gpus();
/// Runs a tiny kernel on each kind of GPU, as LibTorch may have none for an old one. Returns why
/// that failed, if it did.
std::string try_gpus();

std::string libtorch_version();
std::string kernels_in_use();

}  // namespace tomnn::host
