#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tomnn/options.hpp"

namespace tomnn::host {

/// The manifest tables that belong to the host, by name. The top level is "".
const std::vector<std::pair<std::string, Options>>& host_tables();

/// "a whole number", "a list of text", ...
std::string type_of(const Option& option);
/// "1 to 1024" or "a, b, c"; empty where anything goes.
std::string allowed_for(const Option& option);

}  // namespace tomnn::host
