#pragma once

#include "store/folder.hpp"
#include "system/listener.hpp"

namespace tomnn::host {

/// Writes a folder that Hugging Face's AutoModelForCausalLM and AutoTokenizer load.
void export_run(const RunFolder& run, const RunSpec& spec, const fs::path& target,
                const Listener& listener);

}  // namespace tomnn::host
