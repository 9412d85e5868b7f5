#pragma once

// Two models take parts from their options: "stack" its Python mixers, and "transformers" its
// pretrained weights. A part may bring options of its own, and is in the run's identity.

#include "loader/loader.hpp"
#include "manifest/manifest.hpp"

namespace tomnn::host {

/// `plugin` with the parts that `keys` name in `table`, which are made to hold from any folder.
const Plugin* with_parts(const Plugin* plugin, Keys& keys, const std::string& table);

/// The keys that the Python mixers among the values of "model.mixers" add to those of a stack.
std::vector<std::string> keys_of_python_mixers(const Axis& values);

}  // namespace tomnn::host
