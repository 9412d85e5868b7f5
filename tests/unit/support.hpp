#pragma once

#include <boost/test/unit_test.hpp>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "manifest/resolve.hpp"

namespace support {

using Overrides = std::vector<std::string>;

inline tomnn::host::RunSpec quickstart(const Overrides& overrides = {}) {
    using namespace tomnn::host;
    return resolve(load_manifest(share_folder() / "experiments" / "quickstart.toml", overrides))
        .runs.at(0);
}

/// The message of the InputError that `call` throws, or "" if it throws none.
template <class Call>
std::string refusal(const Call& call) {
    try {
        call();
    } catch (const tomnn::InputError& error) {
        return error.what();
    }
    return "";
}

inline bool has(const std::string& text, const std::string& part) {
    return text.find(part) != std::string::npos;
}

}  // namespace support
