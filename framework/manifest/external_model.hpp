#pragma once

// A model that tomnn did not train stands in a RunSpec where a model plugin would.

#include <string>

#include "manifest/run_spec.hpp"

namespace tomnn::host {

/// Its value of model.plugin, which no plugin can have.
inline constexpr std::string_view external_plugin = "(outside)";

/// All that decides what such a model answers.
struct ExternalModelSpec {
    std::string source;                ///< a command, a name on the hub, or a checksum of files
    std::string prompt_template = {};  ///< empty if the model is sent no text
    std::int64_t shots = 0;
    bool chat = false;
    std::string url = {};      ///< of the server, if `source` names a served model
    std::string request = {};  ///< JSON: how the model is to write, if that was said

    Component component() const;
};

inline bool is_external(const RunSpec& spec) { return spec.model.plugin->name == external_plugin; }
/// Whether a key has no bearing on such a model.
bool is_for_own_models(const std::string& key);

}  // namespace tomnn::host
