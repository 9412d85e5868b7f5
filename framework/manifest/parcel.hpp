#pragma once

// A checked run on its way to a worker. Unlike resolved.toml, it keeps where each value was
// written, so that a worker's messages point at the user's own file.

#include "manifest/run_spec.hpp"
#include "system/json.hpp"

namespace tomnn::host {

Json parcel_of(const Component& component);
Json parcel_of(const RunSpec& spec);

/// These load the plugins. One that has changed since it was put in a parcel is an error.
Component component_in(const Json& parcel);
RunSpec spec_in(const Json& parcel);

}  // namespace tomnn::host
