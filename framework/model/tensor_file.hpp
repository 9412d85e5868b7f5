#pragma once

#include <map>
#include <string>

#include "model/loaded_model.hpp"
#include "system/listener.hpp"

namespace tomnn::host {

/// Before the name of each of the model's tensors, in a checkpoint that training resumes from.
inline const std::string weight_prefix = "weight.";

using Texts = std::map<std::string, std::string>;

/// As safetensors, with a checksum and the format version.
void save_tensors(const fs::path& file, const NamedTensors& tensors, const Texts& texts = {});

/// Fills `tensors` from the file. One that is damaged (DamagedFile), newer or of other
/// shapes is an InputError, and then no tensor has changed.
Texts load_tensors(const fs::path& file, const NamedTensors& tensors);

/// The same for weights, a checkpoint's too, which another program may have saved again: a file
/// with no checksum is taken, with a note.
void load_weights(const fs::path& file, const NamedTensors& tensors, const Listener& listener);

}  // namespace tomnn::host
