#pragma once

// A checked run on its way to a worker. Unlike resolved.toml, it keeps where each value was
// written, so that a worker's messages point at the user's own file.

#include "manifest/run_spec.hpp"
#include "system/json.hpp"

namespace tomnn::host {

Json to_json(const Component& component);
Json to_json(const RunSpec& spec);

/// These load the plugins. One that has changed since it was sent is an error.
Component component_from_json(const Json& message);
RunSpec spec_from_json(const Json& message);

}  // namespace tomnn::host
