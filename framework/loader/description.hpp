#pragma once

// All that a C++ plugin says of itself, as JSON.

#include "loader/loader.hpp"

namespace tomnn::host {

Json description_of(const Plugin& plugin);
/// Without its file, label and factories.
Plugin described_plugin(const Json& description);

}  // namespace tomnn::host
