#pragma once

// The machine's GPUs, as NVIDIA's driver lists them. Asking takes none of their memory.

#include <string>
#include <vector>

namespace tomnn::host {

struct Gpu {
    std::string name;
    int capability = 0;  ///< the major number of its compute capability
    double bytes = 0;

    bool has_bf16() const { return capability >= 8; }
};

bool has_gpu_driver();
/// Those that CUDA_VISIBLE_DEVICES leaves, by CUDA's numbers.
const std::vector<Gpu>& gpus();

}  // namespace tomnn::host
