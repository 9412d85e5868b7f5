#pragma once

// How a plugin says that it cannot honour an option, where refusing it would be too much.

#include <string>

#include "tomnn/options.hpp"

namespace tomnn {

/// Has the host warn: "model.heads = 8 <complaint>". A model calls it from cost() or its
/// constructor.
inline void remark(const Settings& settings, const std::string& name,
                   const std::string& complaint) {
    if (settings.on_remark) settings.on_remark(settings.about(name, complaint));
}

}  // namespace tomnn
