#pragma once

#include <string>

namespace tomnn::host {

/// The release, and the commit that it was built from.
std::string version();
std::string commit();

}  // namespace tomnn::host
