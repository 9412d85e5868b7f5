#pragma once

#include <map>
#include <string>

#include "engine/network.hpp"

namespace tomnn::engine {

using Texts = std::map<std::string, std::string>;

/// As safetensors, with a checksum and the format version.
void save_tensors(const host::fs::path& file, const NamedTensors& tensors, const Texts& texts = {});

/// Fills `tensors` from the file. One that is damaged, newer or of other shapes is an InputError,
/// and then no tensor has changed.
Texts load_tensors(const host::fs::path& file, const NamedTensors& tensors);

/// The error of load_tensors() when the file is not as it was written.
class DamagedFile : public InputError {
  public:
    using InputError::InputError;
};

}  // namespace tomnn::engine
