#pragma once

#include "store/saved_model.hpp"
#include "system/listener.hpp"

namespace tomnn::host {

/// Writes a folder that Hugging Face's AutoModelForCausalLM and AutoTokenizer load.
void export_run(const SavedModel& saved, const RunSpec& spec, const fs::path& target,
                const Listener& listener);

}  // namespace tomnn::host
