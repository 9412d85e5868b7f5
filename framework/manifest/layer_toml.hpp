#pragma once

#include <functional>

#include "manifest/manifest.hpp"

namespace tomnn::host {

/// Gives the value to write for a key's entry.
using Spelling = std::function<Value(const std::string& key, const Entry& entry)>;

/// A manifest that parse_layer() reads as that layer.
std::string toml_of(const Layer& layer, const Spelling& spelling);

}  // namespace tomnn::host
