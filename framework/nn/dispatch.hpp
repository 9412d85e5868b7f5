#pragma once

#include <string>
#include <vector>

namespace tomnn::nn {

/// The kernels that this processor can run, best first. The last is "libtorch", the plain
/// versions. The best is in use unless the variable TOMNN_KERNELS names another.
std::vector<std::string> available_kernels();
std::string current_kernels();
void use_kernels(const std::string& name);

}  // namespace tomnn::nn
