#pragma once

#include <memory>

#include "system/files.hpp"
#include "system/process_group.hpp"

namespace tomnn::python {

/// The ranks of `launch`, joined by PyTorch's c10d: Gloo on CPUs, and NCCL between GPUs. Unless the
/// launcher names an address, rank 0 leaves its own in the file `meeting` until all have come.
std::unique_ptr<host::ProcessGroup> join_ranks(host::Launch launch, const host::fs::path& meeting);

}  // namespace tomnn::python
