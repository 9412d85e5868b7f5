#pragma once

#include <vector>

#include "loader/loader.hpp"
#include "system/json.hpp"

namespace tomnn::host {

/// A JSON Schema (draft 7, which editors know best) of manifests that use these plugins. Other
/// plugins' options are let through, as are those of a table that inherits its plugin.
Json manifest_schema(const std::vector<const Plugin*>& plugins);

}  // namespace tomnn::host
