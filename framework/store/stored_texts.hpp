#pragma once

#include <algorithm>
#include <string>
#include <variant>
#include <vector>

#include "manifest/manifest.hpp"

namespace tomnn::host {

/// Calls `visit` on each string that the manifest's file itself gives, rather than an override.
template <class Visit>
void each_stored_text(Manifest& manifest, const Visit& visit) {
    for (auto& [key, entry] : manifest.keys) {
        if (!entry.value || entry.origin.starts_with("--set ")) continue;
        if (auto* one = std::get_if<std::string>(&*entry.value)) visit(*one);
        if (auto* many = std::get_if<std::vector<std::string>>(&*entry.value))
            std::ranges::for_each(*many, visit);
    }
}

}  // namespace tomnn::host
