#pragma once

#include <string>

namespace tomnn::host {

/// The release, and the commit that it was built from.
std::string version();
std::string commit();
/// Of the LibTorch that it was built on, such as "2.11".
std::string libtorch_release();

}  // namespace tomnn::host
