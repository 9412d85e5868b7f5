#pragma once

#include <c10/core/Device.h>

#include <string>

#include "sweep/job.hpp"

namespace tomnn::host {

/// The CPU or one GPU, made ready for such training.
c10::Device device_for(const TrainOptions& train, Resources resources);

/// Such as "cuda:0 (NVIDIA H100)" or "the CPU (avx2 kernels, 2 threads)".
std::string name_of(c10::Device device);

/// The most that this process has held: reserved for tensors on a GPU, and resident on a CPU.
double peak_memory(c10::Device device);

}  // namespace tomnn::host
