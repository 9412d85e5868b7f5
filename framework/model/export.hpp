#pragma once

#include "store/checkpoint_ref.hpp"
#include "system/listener.hpp"

namespace tomnn::host {

/// Writes a folder that Hugging Face's AutoModelForCausalLM and AutoTokenizer load.
void export_run(const CheckpointRef& saved, const RunSpec& spec, const fs::path& target,
                const Listener& listener);

}  // namespace tomnn::host
