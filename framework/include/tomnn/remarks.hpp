#pragma once

// How a plugin says that it cannot honour an option, where refusing it would be too much. Since
// API 1.2.

#include <string>
#include <vector>

#include "tomnn/options.hpp"

namespace tomnn {

/// Has the host warn: "model.heads = 8 <complaint>". A model calls it from cost() or its
/// constructor.
void remark(const Settings& settings, const std::string& name, const std::string& complaint);

/// For the host: the remarks made on this thread since the last call, each once.
std::vector<std::string> take_remarks();

}  // namespace tomnn
