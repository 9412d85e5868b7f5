#pragma once

#include "manifest/manifest.hpp"

namespace tomnn::host {

/// The entry's value as `option` declares it: of its type, within its range, and with paths made
/// absolute. Anything else is an InputError about `key`.
Value checked_value(const Option& option, const std::string& key, const Entry& entry);

/// Throws the InputError for a key that nothing declares, with the nearest of `known`.
[[noreturn]] void reject_unknown(const std::string& key, const Entry& entry,
                                 const std::vector<std::string>& known);

}  // namespace tomnn::host
