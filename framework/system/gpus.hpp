#pragma once

// The machine's GPUs, as NVIDIA's driver lists them. Asking takes none of their memory.

#include <span>
#include <string>
#include <vector>

namespace tomnn::host {

struct Gpu {
    std::string name;
    int capability = 0;  ///< the major number of its compute capability
    double bytes = 0;
    std::string uuid = {};

    bool has_bf16() const { return capability >= 8; }
};

/// Those that CUDA_VISIBLE_DEVICES leaves, by CUDA's numbers.
const std::vector<Gpu>& gpus();

/// The place of the one that the fewest processes of tomnn have claimed, whoever started them. The
/// claim ends with this process.
std::size_t claim_gpu(std::span<const Gpu> among);

}  // namespace tomnn::host
