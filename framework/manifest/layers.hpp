#pragma once

// How the layers of a manifest go on top of one another.

#include "manifest/manifest.hpp"

namespace tomnn::host {

struct PlacedLayer {
    Layer layer;
    std::filesystem::path folder;  ///< that its paths start from
};

/// Later layers win. A variant is its own layer with some keys changed, so later layers win over it
/// too. The key `variant` chooses among the variants.
Manifest merge_layers(const std::filesystem::path& file, const std::vector<PlacedLayer>& layers);

}  // namespace tomnn::host
