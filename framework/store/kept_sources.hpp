#pragma once

// A run's folder "source": the code of its Python parts, and the versions of their packages.

#include "store/folder.hpp"

namespace tomnn::host {

void keep_sources(const RunFolder& run, const RunSpec& spec);

/// Where a file of a Python part that the run's own `manifest` names is gone or has changed, makes
/// it name the kept copy.
void prefer_kept_sources(const RunFolder& run, Manifest& manifest);

}  // namespace tomnn::host
