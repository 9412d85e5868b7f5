#pragma once

#include <optional>
#include <string>

#include "host/plan.hpp"

namespace tomnn::engine {

/// Sets this process's threads, and keeps freed memory for the next step.
void use_threads(int threads);

/// Whether the run will use a GPU. Asking for one where there is none is an InputError. This
/// starts no CUDA in the calling process, which may still fork.
bool uses_gpu(const Settings& train);

/// What to tell the user if `jobs` such runs at once, each over `ranks`, exceed the memory of the
/// device that they will use.
std::optional<std::string> memory_problem(const host::RunSpec& spec, const host::Plan& plan,
                                          int jobs, int ranks);

std::string libtorch_version();
std::string kernels_in_use();

}  // namespace tomnn::engine
