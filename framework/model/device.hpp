#pragma once

#include <c10/core/Device.h>

#include <string>

#include "manifest/host_options.hpp"

namespace tomnn::host {

/// What `train.device` asks for, made ready. Processes on one machine take different GPUs by
/// `slot`.
c10::Device device_for(const TrainOptions& train, int slot);

/// Such as "cuda:0 (NVIDIA H100)" or "the CPU (avx2 kernels, 2 threads)".
std::string name_of(c10::Device device);

/// The most that this process has held: reserved for tensors on a GPU, and resident on a CPU.
double peak_memory(c10::Device device);

}  // namespace tomnn::host
