#pragma once

#include <map>
#include <string>
#include <vector>

#include "host/loader.hpp"

namespace tomnn::host {

/// A plugin with its settings, which also hold the key "plugin".
struct Component {
    const Plugin* plugin = nullptr;
    Settings settings;
};

/// Everything that defines one run, checked and with defaults filled in.
struct RunSpec {
    Settings top, vocabulary, train, evaluation;
    Component task, model;
    std::vector<Component> evaluators;

    std::uint64_t seed() const { return top.integer("seed"); }
    /// The seed of one purpose: "data", "weights", "order", ...
    std::uint64_t seed_for(std::string_view purpose) const {
        return Random(seed()).stream(purpose).next();
    }
    /// The host's table of that name: see host_tables().
    Settings& table(const std::string& name);
};

/// A manifest that gives this run again.
std::string resolved_toml(const RunSpec& spec);

/// Each key with its value as TOML. An evaluator's keys are evaluators.<name>.<option>.
using Description = std::map<std::string, std::string>;
Description describe(const RunSpec& spec);

/// What two runs must share to be the same experiment: describe(), with each data file's
/// checksum in place of its path, and without the places that plugins were found in.
Description fingerprint(const RunSpec& spec);

/// A TOML value for a label: a string loses its quotes.
std::string unquoted(const std::string& toml);

}  // namespace tomnn::host
